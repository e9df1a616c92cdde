"""Makes one node's catalog from the recorded compile of another, by running only what reads something that differs."""
