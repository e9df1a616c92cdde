"""Requests in, catalogs out: the cache, code snapshots and the process pool."""
