"""Turns syntax trees into Python closures, and runs them for a node."""
