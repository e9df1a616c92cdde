"""Jobs that start at a time, or again and again."""
