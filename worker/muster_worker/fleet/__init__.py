"""What a worker knows of the fleet: its state, its code, its exports and each node's classes."""
