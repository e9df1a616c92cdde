"""What the fleet state means for one node."""

import time

from muster_model.confinement import covers
from muster_model.groups import NODE_GROUPS
from muster_proto.messages import BranchPin, FleetState, NodeState


class Fleet:
    """One `FleetState` message, indexed for questions about a node."""

    def __init__(self, state: FleetState) -> None:
        self.state = state
        environments = state.grouped_environments or state.environments
        self._versions = {name: environment.version for name, environment in environments.items()}
        self._pins = {
            (name, node): pin.version
            for name, environment in environments.items()
            for pin in environment.pins
            for node in pin.nodes
        }
        self._pinned = {node: version for (_, node), version in self._pins.items()}
        groups = environments.get(NODE_GROUPS)
        self.group_versions = {groups.version, *(pin.version for pin in groups.pins)} if groups else set()
        self._branch_pins = {node: pin for pin in state.branch_pins for node in pin.nodes}
        self._frozen = {node: freeze.reason for freeze in state.freezes for node in freeze.nodes}
        self._all_frozen = next((freeze.reason for freeze in state.freezes if freeze.everyone), None)

    def versions(self) -> set[str]:
        return {*self._versions.values(), *self._pins.values()} - {"", *self.group_versions}

    def version(self, environment: str, node: str) -> str | None:
        return self._pins.get((environment, node)) or self._versions.get(environment) or None

    def confines(self, environment: str) -> bool:
        return covers(self.state.confined, environment)

    def is_pinned(self, environment: str, node: str) -> bool:
        return (environment, node) in self._pins

    def pin(self, node: str) -> str:
        """The version of the rollout that has reached the node, in any environment. Empty if none has."""
        return self._pinned.get(node, "")

    def groups(self, node: str) -> str:
        """The version of the node groups that classifies it. Empty while there are none."""
        return self.version(NODE_GROUPS, node) or ""

    def branch(self, node: str) -> str:
        """The environment that the node is pinned to, if any. A pin ends by this host's clock, with no new state."""
        pin = self._branch_pins.get(node)
        return pin.environment if pin and not _has_ended(pin) else ""

    def meant_environment(self, node: str, asked: str) -> str:
        """Puppet's agent goes on asking for the environment that it was last given, even after its pin has ended."""
        pin = self._branch_pins.get(node)
        return pin.home if pin and asked == pin.environment and _has_ended(pin) else asked

    def node_state(self, node: str) -> NodeState:
        reason = self._frozen.get(node, self._all_frozen)
        return NodeState(number=self.state.number, frozen=reason is not None, freeze_reason=reason)


def _has_ended(pin: BranchPin) -> bool:
    return 0 < pin.until <= time.time()
