"""Node groups, which give nodes classes, variables and an environment without a change to the code.

A `Hierarchy` is one checked version of all the groups. `membership` finds the nodes of each by its `rules`, for one
node on a worker and for the whole fleet on the orchestrator. `classification` merges what a node's groups give it.
"""

from typing import Final

NODE_GROUPS: Final = "node-groups"
"""Stands in an environment's place in deploys, plans and pins of the groups. No environment can have this name."""
NO_GROUPS: Final = "0" * 64
"""The version in which there is no group."""
NEWER_RELEASE_NEEDED: Final = "f" * 64
"""The version of each environment that a worker is told of if it would ignore the groups. No code has it."""
