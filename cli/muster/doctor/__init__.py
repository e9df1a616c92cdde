"""Finds out why a host is not working, and changes nothing."""
