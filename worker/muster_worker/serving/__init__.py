"""From a delivery to its answer: taking turns, the pool, and each kind of request."""
