"""What a node knows about itself, under Facter's names."""

from muster_agent.facts.gather import Facts, gather_facts
from muster_agent.facts.settings import FactSettings

__all__ = ["FactSettings", "Facts", "gather_facts"]
