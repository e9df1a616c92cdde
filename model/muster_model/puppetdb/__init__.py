"""PuppetDB's query languages, answered from a `Source`: a fleet's database, or saved facts and catalogs.

`pql` turns PQL into the AST form, which is nested lists. `answers` runs an AST query: the entity's rows come from the
source, `conditions` filter them, `aggregates` group them, and `paging` orders and cuts them.
"""
