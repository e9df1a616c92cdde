"""Runs modules' Ruby types and providers through the Puppet library, one resource at a time."""
