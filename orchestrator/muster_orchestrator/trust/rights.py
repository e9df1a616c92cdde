"""The one place that decides who may have nodes carry out an action, and read what it printed."""

from collections.abc import Sequence
from typing import NamedTuple

from muster_orchestrator.trust.tokens import Caller
from muster_proto.errors import Forbidden


class Attempt(NamedTuple):
    """An action that someone wants carried out."""

    kind: str
    subject: str
    environment: str | None
    nodes: Sequence[str]


def may_act(caller: Caller) -> bool:
    """Whether they may start any action at all."""
    return caller.may_act and caller.has_role("operator")


def require(caller: Caller, attempt: Attempt | None = None) -> None:
    """Every job with an action passes here as it is made, whoever or whatever starts it."""
    if not may_act(caller):
        wanted = f"A {attempt.kind}" if attempt else "This"
        raise Forbidden(
            f"{wanted} needs the right to run actions, which the token of {caller.name} lacks. "
            "Someone who has that right gives it with `muster tokens create --actions`, "
            "and `muster orchestrator --write-operator-config` makes the first such token."
        )
