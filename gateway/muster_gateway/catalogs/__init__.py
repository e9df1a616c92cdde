"""Catalogs, in the form that Puppet's agent wants them."""
