"""What the fleet state means for one node."""

from muster_proto.messages import FleetState, NodeState


class Fleet:
    """One `FleetState` message, indexed for questions about a node."""

    def __init__(self, state: FleetState) -> None:
        self.state = state
        self._versions = {name: environment.version for name, environment in state.environments.items()}
        self._pins = {
            (name, node): pin.version
            for name, environment in state.environments.items()
            for pin in environment.pins
            for node in pin.nodes
        }
        self._pinned = {node: version for (_, node), version in self._pins.items()}
        self._frozen = {node: freeze.reason for freeze in state.freezes for node in freeze.nodes}
        self._all_frozen = next((freeze.reason for freeze in state.freezes if freeze.everyone), None)

    def versions(self) -> set[str]:
        return {*self._versions.values(), *self._pins.values()} - {""}

    def version(self, environment: str, node: str) -> str | None:
        return self._pins.get((environment, node)) or self._versions.get(environment) or None

    def is_pinned(self, environment: str, node: str) -> bool:
        return (environment, node) in self._pins

    def pin(self, node: str) -> str:
        """The version of the rollout that has reached the node, in any environment. Empty if none has."""
        return self._pinned.get(node, "")

    def node_state(self, node: str) -> NodeState:
        reason = self._frozen.get(node, self._all_frozen)
        return NodeState(number=self.state.number, frozen=reason is not None, freeze_reason=reason)
