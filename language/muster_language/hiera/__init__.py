"""Hiera: data looked up by key through three layers of hierarchies."""
