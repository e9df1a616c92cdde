"""A whole fleet on this machine, for trying muster and for its tests."""
