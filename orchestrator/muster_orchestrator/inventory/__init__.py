"""Nodes, their facts, their reports and their exports."""
