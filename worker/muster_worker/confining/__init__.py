"""Keeps the code of a confined environment from every other, by a user of its own and Landlock."""
