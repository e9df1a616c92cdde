"""The processes that run users' code, and the worker's side of each."""
