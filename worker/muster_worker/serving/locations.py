"""Tells a gateway, which can't run the language, where a node's code is."""

from dataclasses import dataclass

from muster_language import layout_of
from muster_model.snapshot import check_digest
from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.messages import LocateAnswer, LocateRequest
from muster_proto.pki.identity import check_environment
from muster_worker.compiling.records import RequestFailed
from muster_worker.fleet.snapshots import Snapshots
from muster_worker.serving.inputs import InputSource, as_failure


@dataclass(frozen=True)
class LocationService:
    """Answers which environment a node is in, and which modules a version has."""

    state: FleetStateCache
    snapshots: Snapshots
    inputs: InputSource

    def locate(self, request: LocateRequest) -> LocateAnswer:
        try:
            with as_failure():
                if request.HasField("version"):
                    return LocateAnswer(environment=request.environment, modules=self._modules(request))
                return LocateAnswer(environment=check_environment(self._environment(request)))
        except RequestFailed as failed:
            return LocateAnswer(failure=failed.failure)

    def _environment(self, request: LocateRequest) -> str:
        """The question has no facts. Where the groups need them, the node's request for its catalog moves it."""
        node, fleet = self.inputs.node(request.node_certificate), self.state.at_least(0)
        chosen = self.inputs.classification(node, None, fleet).environment
        return chosen or fleet.meant_environment(node.name, request.environment)

    def _modules(self, request: LocateRequest) -> list[str]:
        snapshot = self.snapshots.get(check_digest(request.version))
        settings = self.inputs.language_settings(request.environment, snapshot)
        layout = layout_of(snapshot.tree, settings)
        folders = map(layout.module, layout.module_names())
        return [folder for folder in folders if folder is not None and snapshot.tree.holds(folder)]
