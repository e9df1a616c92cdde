"""Snapshots of code, deploys, and what a change would touch."""
