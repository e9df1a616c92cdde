"""Whose state a file holds. A cloned image, a restored backup or a new enrolment can leave a node with another's."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from muster_proto.fleet.membership import Membership


class Owner(NamedTuple):
    """One node of one fleet. Each record that the agent keeps is stamped with it."""

    node: str
    fleet: str
    """Not its CA, since two fleets may have adopted one CA."""

    @classmethod
    def of(cls, membership: Membership) -> Self:
        return cls(membership.credentials.identity.name, membership.fleet)


def stamp(owner: Owner | None) -> dict[str, str]:
    return owner._asdict() if owner else {}


def why_foreign(record: Mapping[str, Any], owner: Owner | None) -> str | None:
    """None for the owner's record, and for one of the first release, which has no stamp."""
    if owner is None:
        return None
    if record.get("node", owner.node) != owner.node:
        return f"it is for {record['node']}, and this node is {owner.node}"
    if record.get("fleet", owner.fleet) != owner.fleet:
        return "it is from another fleet"
    return None
