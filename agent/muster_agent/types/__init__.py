"""The native resource types, and how each type is found."""
