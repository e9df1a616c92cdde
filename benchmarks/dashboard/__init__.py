"""Times each page of the dashboard over a large, simulated history."""
