"""Carries out a form once, however often and to whichever replica it is sent."""

import time
from collections.abc import Callable
from typing import Final

from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store import submissions
from muster_proto.errors import Conflict, Refused

PATIENCE_SECONDS: Final = 30.0


def submit_once(service: Orchestrator, key: str, action: Callable[[], str]) -> str:
    """A repeat waits for the first one's outcome, and gives that. A form that was refused may be sent again."""
    database, deadline = service.context.database, time.monotonic() + PATIENCE_SECONDS
    while True:
        with database.write() as connection:
            if submissions.claim_submission(connection, key):
                break
            if outcome := submissions.submission_outcome(connection, key):
                return outcome
        if time.monotonic() > deadline:
            raise Conflict("This form was sent before, and may have been carried out. Check before you try again.")
        time.sleep(0.1)
    try:
        outcome = action()
    except Refused:
        with database.write() as connection:
            submissions.forget_submission(connection, key)
        raise
    with database.write() as connection:
        submissions.settle_submission(connection, key, outcome)
    return outcome
