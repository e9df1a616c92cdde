"""Seeded faults against a real fleet on loopback, while runs flow."""
