"""Calls that a catalog leaves for the agent to make."""
