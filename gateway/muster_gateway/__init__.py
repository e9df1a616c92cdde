"""Puppet's HTTP API for stock agents, in front of the queue."""
