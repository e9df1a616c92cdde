"""Code and facts in, catalog out: the Puppet language."""
