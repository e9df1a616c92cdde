"""Answers the orchestrator's questions about code that may not be deployed."""

from dataclasses import dataclass

from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.messages import PreviewAnswer, PreviewRequest, ValidateAnswer, ValidateRequest
from muster_proto.wire.packing import unpack_facts
from muster_worker.compiling.process import CompileProcess
from muster_worker.compiling.records import CompileInput, RequestFailed
from muster_worker.fleet.inventory import View
from muster_worker.fleet.snapshots import Snapshots
from muster_worker.serving.inputs import InputSource, as_failure, deployed_version


@dataclass(frozen=True)
class PreviewService:
    """Compiles for plans and validates for deploys. Nothing that it makes is cached or recorded."""

    state: FleetStateCache
    snapshots: Snapshots
    inputs: InputSource

    def compile(
        self, request: PreviewRequest, process: CompileProcess, given_up: RequestFailed | None
    ) -> PreviewAnswer:
        answer = PreviewAnswer(classification="", knows_groups=True)
        try:
            with as_failure():
                if given_up:
                    raise given_up
                fleet = self.state.at_least(request.state_number)
                node, facts = self.inputs.node(request.node_certificate), unpack_facts(request.facts)
                classification = self.inputs.classification(node, facts, fleet, request.groups)
                answer.origins = classification.origins
                answer.classification, answer.environment = classification.digest, classification.environment
                if _is_needless(request, answer):
                    return answer
                environment = request.environment if request.version else answer.environment or request.environment
                version = request.confined_version or request.version or deployed_version(fleet, environment, node.name)
                snapshot = self.snapshots.get(version)
                settings, epoch = self.inputs.language_settings(environment, snapshot), fleet.state.cache_epoch
                given = {(each.kind, each.text): each.rows for each in request.given}
                view = View(given=given, confined=environment if fleet.confines(environment) else "")
                wanted = CompileInput(node, facts, request.facts, classification, snapshot, settings, epoch, view)
                answer.compilation.CopyFrom(process.compile(wanted).compilation)
        except RequestFailed as failed:
            answer.failure.CopyFrom(failed.failure)
        return answer

    def validate(
        self, request: ValidateRequest, process: CompileProcess, given_up: RequestFailed | None
    ) -> ValidateAnswer:
        try:
            with as_failure():
                if given_up:
                    raise given_up
                if request.state_number:
                    self.state.at_least(request.state_number)
                snapshot = self.snapshots.get(request.confined_version or request.version)
                settings = self.inputs.language_settings(request.environment, snapshot)
                if request.describe_runbooks:
                    return ValidateAnswer(runbooks=process.describe_runbooks(snapshot, settings))
                return ValidateAnswer(errors=process.validate(snapshot, settings))
        except RequestFailed as failed:
            return ValidateAnswer(failure=failed.failure)


def _is_needless(request: PreviewRequest, answer: PreviewAnswer) -> bool:
    is_known = request.HasField("known_classification") and request.known_classification == answer.classification
    return is_known or (request.check_environment and answer.environment not in ("", request.environment))
