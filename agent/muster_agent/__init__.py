"""What runs on a node: facts, the apply engine, resource types and reports."""
