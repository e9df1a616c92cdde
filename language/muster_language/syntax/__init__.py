"""Manifest text in, syntax tree out: scanning, parsing and the checks that need no evaluation."""
