"""What the runbooks of deployed code say of themselves. Only a worker can read them."""

from functools import lru_cache
from typing import Final

import msgspec

from muster_model.runbooks import RunbookInfo
from muster_orchestrator.bus.sender import Sender
from muster_proto.errors import Unavailable
from muster_proto.messages import ValidateAnswer, ValidateRequest

CACHED_VERSIONS: Final = 8
DESCRIBE_SECONDS: Final = 120.0
TRIES: Final = 3
"""A worker that knows nothing of runbooks answers without them, and another may get the next question."""


class RunbookCatalogue:
    """The runbooks of the last few versions that were asked about. Any thread may call it, outside a transaction."""

    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self.describe = lru_cache(CACHED_VERSIONS)(self._describe)

    def _describe(self, environment: str, version: str) -> dict[str, RunbookInfo]:
        question = ValidateRequest(environment=environment, version=version, describe_runbooks=True)
        for _ in range(TRIES):
            answer = self._sender.await_answer(self._sender.ask(question, DESCRIBE_SECONDS), DESCRIBE_SECONDS)
            assert isinstance(answer, ValidateAnswer)
            if answer.HasField("failure"):
                raise Unavailable(f"No worker could read the runbooks of {environment}: {answer.failure.message}")
            if answer.runbooks:
                return {each.name: each for each in msgspec.json.decode(answer.runbooks, type=list[RunbookInfo])}
        raise Unavailable("The workers that answered are too old for runbooks. Upgrade them")
