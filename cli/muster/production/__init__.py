"""Sets up the hosts of a real fleet."""
