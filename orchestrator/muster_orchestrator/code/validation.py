"""Has a worker check a snapshot before it is deployed."""

from typing import Final

from muster_model.snapshot import IGNORE_HINT
from muster_orchestrator.bus.sender import Sender
from muster_proto.errors import Refused, Unavailable
from muster_proto.messages import ValidateAnswer, ValidateRequest

VALIDATE_SECONDS: Final = 300.0
LISTED_ERRORS: Final = 20


def validate(sender: Sender, environment: str, version: str) -> None:
    asked = sender.ask(ValidateRequest(environment=environment, version=version), VALIDATE_SECONDS)
    answer = sender.await_answer(asked, VALIDATE_SECONDS)
    if not isinstance(answer, ValidateAnswer):
        raise Unavailable("A worker gave the wrong kind of answer")
    if answer.HasField("failure"):
        raise Unavailable(f"The code could not be validated: {answer.failure.message}")
    if errors := list(answer.errors):
        more = [f"and {len(errors) - LISTED_ERRORS} more"] if len(errors) > LISTED_ERRORS else []
        raise Refused(
            "\n".join(
                ["The code does not validate, so nothing was deployed.", *errors[:LISTED_ERRORS], *more, IGNORE_HINT]
            )
        )
