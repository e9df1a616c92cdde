"""What is kept of each node's catalog, and what people may see of it."""
