"""Lists, replays and drops the messages that were given up on."""

from contextlib import suppress

from typing_extensions import TypedDict

from muster_orchestrator.bus.dead_letters import is_replayable
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store import dead_letters as stored
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.rows import DeadLetterRow
from muster_orchestrator.trust import audit
from muster_orchestrator.usecases.access import Admin, Operator
from muster_orchestrator.usecases.requests import LetterChoice
from muster_proto.errors import NotFound


class ListedLetter(DeadLetterRow):
    """A message that was given up on. Only what was meant for the orchestrator is `replayable`."""

    replayable: bool


class KeptLetter(TypedDict):
    """A dead letter that a replay could not store, and why."""

    id: int
    reason: str


class Replayed(TypedDict):
    """The dead letters that a replay stored, which are gone from the list, and those that it kept."""

    stored: list[int]
    kept: list[KeptLetter]


class Dropped(TypedDict):
    """The dead letters that were deleted."""

    dropped: list[int]


def list_letters(service: Orchestrator, paging: PageRequest) -> Page[ListedLetter]:
    service.gather_dead_letters()
    with service.context.database.read() as connection:
        found = stored.list_letters(connection, paging)
    items = [ListedLetter(**row, replayable=is_replayable(row["queue"])) for row in found["items"]]
    return {"items": items, "next": found["next"]}


def replay_letters(service: Orchestrator, caller: Operator, choice: LetterChoice) -> Replayed:
    numbers = _chosen(service, choice)
    with service.context.database.write() as connection:
        audit.record(connection, caller.name, "replay", "dead letters", count=len(numbers))
    replayed = Replayed(stored=[], kept=[])
    for number in numbers:
        # Another replica may have replayed it meanwhile.
        with suppress(NotFound):
            if reason := service.dead_letters.replay(number):
                replayed["kept"].append({"id": number, "reason": reason})
            else:
                replayed["stored"].append(number)
    return replayed


def drop_letters(service: Orchestrator, caller: Admin, choice: LetterChoice) -> Dropped:
    numbers = _chosen(service, choice)
    with service.context.database.write() as connection:
        stored.delete_letters(connection, numbers)
        audit.record(connection, caller.name, "drop", "dead letters", count=len(numbers))
    return {"dropped": numbers}


def _chosen(service: Orchestrator, choice: LetterChoice) -> list[int]:
    """The oldest first, which is the order that they were sent in."""
    if choice.all:
        service.gather_dead_letters()
    with service.context.database.read() as connection:
        if choice.all:
            return stored.letter_ids(connection)
        return [stored.find_letter(connection, number)["id"] for number in sorted(set(choice.ids))]
