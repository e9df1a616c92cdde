"""Configuration management for large fleets."""
