"""Puts a change into words, and into a diff, without giving away a secret."""

from muster_agent.engine.report import Event, printable
from muster_agent.engine.secrets import REDACTED, Secrets
from muster_agent.errors import ResourceError
from muster_agent.machine.lines import split_lines
from muster_agent.resource import Change, Resource
from muster_language.values import Sensitive, Value

_LONGEST_VALUE = 1000
_MOST_LINES_COMPARED = 4000
_LONGEST_DIFF = 2**16
_CONTEXT = 3
_PLAIN_STATES = frozenset({"absent", "present", "file", "directory", "link"})


def describe(change: Change, resource: Resource, secrets: Secrets, show_diff: bool) -> Event:
    """The event of a change that is yet to be made."""
    hidden = Event(change.property, REDACTED, REDACTED, "pending", None, True)
    if change.property in resource.sensitive or Sensitive in (type(change.previous), type(change.desired)):
        return hidden
    previous, desired = _text(change.previous), _text(change.desired)
    plain = previous in _PLAIN_STATES and desired in _PLAIN_STATES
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


def _text(value: Value) -> str:
    if type(value) is str:
        return value
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    return "absent" if value is None else str(value).lower() if type(value) is bool else str(value)


def _shortened(text: str) -> str:
    return printable(text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "...")


def _diff(change: Change, secrets: Secrets) -> tuple[str | None, bool]:
    assert change.diff is not None
    try:
        old, new = (side.decode() for side in change.diff())
    except UnicodeDecodeError:
        return "(binary content)", False
    except (OSError, ResourceError) as error:
        return secrets.hide(f"(no diff: {printable(str(error))})"), False
    if secrets.within(old) or secrets.within(new):
        return None, True
    return "(binary content)" if "\0" in old or "\0" in new else unified_diff(old, new), False


def unified_diff(old: str, new: str) -> str | None:
    import difflib

    before, after = split_lines(old), split_lines(new)
    # difflib can take quadratic time, so it gets only the part that differs, and only so much of it.
    skipped = max(0, _shared(before, after) - _CONTEXT)
    before, after = before[skipped:], after[skipped:]
    tail = max(0, _shared(before[::-1], after[::-1]) - _CONTEXT)
    before, after = before[: len(before) - tail], after[: len(after) - tail]
    if min(len(before), len(after)) > _MOST_LINES_COMPARED:
        return "(no diff: too much has changed)"
    lines = []
    for group in difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT):
        first, last = group[0], group[-1]
        lines.append(f"@@ -{_span(first[1], last[2], skipped)} +{_span(first[3], last[4], skipped)} @@\n")
        for action, old_start, old_end, new_start, new_end in group:
            lines += [("-", " ")[action == "equal"] + line for line in before[old_start:old_end]]
            lines += ["+" + line for line in after[new_start:new_end] if action != "equal"]
    text = "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)
    return text[:_LONGEST_DIFF] + "\n(cut short)\n" if len(text) > _LONGEST_DIFF else text or None


def _shared(first: list[str], second: list[str]) -> int:
    """How many lines the two begin with in common."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((number for number, (one, other) in pairs if one != other), min(len(first), len(second)))


def _span(start: int, end: int, skipped: int) -> str:
    return f"{start + skipped + (end > start)},{end - start}"
