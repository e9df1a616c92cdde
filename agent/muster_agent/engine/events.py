"""Puts a change into words, and into a diff, without giving away a secret."""

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Resource
from muster_language import Sensitive
from muster_model.redaction import REDACTED, Secrets
from muster_model.report import LONGEST_VALUE, PLAIN_STATES, Event, printable, value_text


def describe(change: Change, resource: Resource, secrets: Secrets, show_diff: bool) -> Event:
    """The event of a change that is yet to be made."""
    hidden = Event(change.property, REDACTED, REDACTED, "pending", None, True)
    if change.property in resource.sensitive or Sensitive in (type(change.previous), type(change.desired)):
        return hidden
    previous, desired = value_text(change.previous), value_text(change.desired)
    plain = previous in PLAIN_STATES and desired in PLAIN_STATES
    # The old value of a secret is a secret too, though nothing marks it as one.
    if not plain and (secrets.within(previous) or secrets.within(desired)):
        return hidden
    diff, redacted = None, False
    if change.diff is not None:
        redacted = not resource.sensitive.isdisjoint(("content", "source", "line", "value"))
        if show_diff and not redacted:
            diff, redacted = _diff(change, secrets)
    if redacted and not plain:
        return hidden
    return Event(change.property, _shortened(previous), _shortened(desired), "pending", diff, redacted)


def _shortened(text: str) -> str:
    return printable(text if len(text) <= LONGEST_VALUE else text[:LONGEST_VALUE] + "...")


def _diff(change: Change, secrets: Secrets) -> tuple[str | None, bool]:
    assert change.diff is not None
    try:
        old, new = (side.decode() for side in change.diff())
    except UnicodeDecodeError:
        return "(binary content)", False
    except (OSError, ResourceError) as error:
        return secrets.blank(f"(no diff: {printable(str(error))})"), False
    if secrets.within(old) or secrets.within(new):
        return None, True
    if "\0" in old or "\0" in new:
        return "(binary content)", False
    from muster_model.text_diff import unified_diff

    return unified_diff(old, new), False
