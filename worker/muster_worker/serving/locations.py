"""Tells a gateway, which can't run the language, where a node's code is."""

from dataclasses import dataclass

from muster_language.code.inputs import Inputs
from muster_language.code.layout import Layout
from muster_language.code.memory import Memory
from muster_model.snapshot import check_digest
from muster_proto.messages import LocateAnswer, LocateRequest
from muster_proto.pki.identity import check_environment
from muster_worker.compiling.order import Failed
from muster_worker.fleet.snapshots import Snapshots
from muster_worker.serving.orders import Orders, as_failure


@dataclass(frozen=True)
class LocationService:
    snapshots: Snapshots
    orders: Orders

    def locate(self, request: LocateRequest) -> LocateAnswer:
        try:
            with as_failure():
                if request.HasField("version"):
                    return LocateAnswer(environment=request.environment, modules=self._modules(request))
                chosen = self.orders.classification(self.orders.node(request.node_certificate).name).environment
                return LocateAnswer(environment=check_environment(chosen or request.environment))
        except Failed as failed:
            return LocateAnswer(failure=failed.failure)

    def _modules(self, request: LocateRequest) -> list[str]:
        snapshot = self.snapshots.get(check_digest(request.version))
        settings = self.orders.language_settings(request.environment, snapshot)
        layout = Layout(Inputs(snapshot.tree, Memory(snapshot.tree), {}), settings)
        folders = map(layout.module, layout.module_names())
        return [folder for folder in folders if folder is not None and snapshot.tree.holds(folder)]
