"""PuppetDB's query languages: `pql` turns PQL into the AST form, which is nested lists, and `queries` reads that.

The orchestrator's `puppetdb` package answers them.
"""
