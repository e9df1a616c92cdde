"""Reads a git server's word that branches were pushed: GitHub's, GitLab's, Gitea's or either Bitbucket's."""

import hmac
from collections.abc import Mapping
from typing import Final

import msgspec

from muster_orchestrator.webhooks import signature
from muster_proto.errors import Refused, Unauthenticated

HEADS: Final = "refs/heads/"


class _ServerRef(msgspec.Struct):
    """A ref, as Bitbucket Data Center names it."""

    id: str = ""


class _ServerChange(msgspec.Struct):
    """One ref that a push to Bitbucket Data Center moved."""

    ref: _ServerRef


class _CloudRef(msgspec.Struct):
    """A branch or a tag, as Bitbucket Cloud names it."""

    type: str = ""
    name: str = ""


class _CloudChange(msgspec.Struct):
    """One ref that a push to Bitbucket Cloud moved. A deleted one has no `new`."""

    new: _CloudRef | None = None
    old: _CloudRef | None = None


class _CloudPush(msgspec.Struct):
    """A push to Bitbucket Cloud."""

    changes: list[_CloudChange] = []


class _Event(msgspec.Struct):
    """A push, in whichever server's form."""

    ref: str = ""
    changes: list[_ServerChange] = []
    push: _CloudPush | None = None


def check_signature(secret: str, headers: Mapping[str, str], body: bytes) -> None:
    signed = signature(secret, body)
    proofs = {"x-hub-signature-256": signed, "x-hub-signature": signed, "x-gitlab-token": secret}
    if not any(hmac.compare_digest(headers.get(name, "").encode(), proof.encode()) for name, proof in proofs.items()):
        raise Unauthenticated("The webhook's signature is wrong")


def pushed_branches(body: bytes) -> list[str]:
    """Empty for an event of another kind, such as a ping or a push of tags."""
    try:
        event = msgspec.json.decode(body, type=_Event)
    except msgspec.ValidationError:
        if body.lstrip().startswith(b"{"):
            return []
        raise Refused("The webhook's body must be a JSON object") from None
    except (ValueError, RecursionError):
        raise Refused("The webhook's body must be a JSON object") from None
    refs = [event.ref, *(change.ref.id for change in event.changes)]
    for change in event.push.changes if event.push else ():
        moved = change.new or change.old
        if moved and moved.type == "branch":
            refs.append(HEADS + moved.name)
    return list(dict.fromkeys(ref.removeprefix(HEADS) for ref in refs if ref.startswith(HEADS) and ref.isprintable()))
