"""The orchestrator's side of the broker: what it reads, sends and administers."""
