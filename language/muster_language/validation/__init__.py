"""Finds faults before any node sees the code: in files, and in the graphs of catalogs."""
