"""Runbooks under way: who evaluates each, the journal of its requests, and the steps that those start."""
