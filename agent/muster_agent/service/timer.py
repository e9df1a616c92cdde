"""When the timer runs the node."""

import random

from muster_agent.service.settings import Settings


def first_delay(settings: Settings, has_catalog: bool) -> float:
    """The splay spreads out nodes that start together. A new node has nothing yet, so it doesn't wait."""
    if not settings.interval:
        return float("inf")
    splay = random.uniform(0, min(settings.splay, settings.interval))
    if not settings.run_at_start:
        return settings.interval + splay
    return splay if has_catalog else 0


def next_delay(settings: Settings) -> float:
    """From the start of one timed run to the next. It is the interval on average, and keeps a herd dispersing."""
    splay = min(settings.splay, settings.interval)
    return settings.interval + random.uniform(-splay, splay) / 2
