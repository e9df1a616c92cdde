"""Runbooks, which Bolt calls plans: their syntax, data types and functions, and their evaluation over a journal."""
