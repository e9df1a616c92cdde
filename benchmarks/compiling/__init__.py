"""Measures compiling, by muster and by Puppet, on the same control repo and nodes. See docs/performance.md."""
