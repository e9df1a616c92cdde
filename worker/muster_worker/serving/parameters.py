"""Tells the orchestrator, which can't run the language, whether values suit a task's parameters."""

from dataclasses import dataclass

from muster_language import Settings
from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.snapshot import check_digest
from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.messages import ParameterAnswer, ParameterRequest
from muster_worker.compiling.process import CompileProcess
from muster_worker.compiling.protocol import ParameterTask
from muster_worker.compiling.records import RequestFailed
from muster_worker.fleet.snapshots import Snapshots
from muster_worker.serving.inputs import InputSource, as_failure


@dataclass(frozen=True)
class ParameterService:
    """Has a compile process check them, since a type may be a module's alias."""

    state: FleetStateCache
    snapshots: Snapshots
    inputs: InputSource

    def check(
        self, request: ParameterRequest, process: CompileProcess, given_up: RequestFailed | None
    ) -> ParameterAnswer:
        try:
            with as_failure():
                if given_up:
                    raise given_up
                if request.state_number:
                    self.state.at_least(request.state_number)
                folder, settings = "", Settings(request.environment or DEFAULT_ENVIRONMENT)
                if request.version:
                    snapshot = self.snapshots.get(check_digest(request.confined_version or request.version))
                    folder, settings = (
                        str(snapshot.folder),
                        self.inputs.language_settings(request.environment, snapshot),
                    )
                task = ParameterTask(folder, settings, request.task, request.values, dict(request.words))
                return ParameterAnswer(values=process.check_parameters(task))
        except RequestFailed as failed:
            return ParameterAnswer(failure=failed.failure)
