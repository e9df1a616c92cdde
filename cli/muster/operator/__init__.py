"""What the operator's commands share: the API client, and how its answers are shown."""
