"""CFEngine promise modules as resource types."""
