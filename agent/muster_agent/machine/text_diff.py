"""The unified diff of two texts, within limits of time and size."""

import difflib

from muster_agent.machine.lines import split_lines

_MOST_LINES_COMPARED = 4000
_LONGEST_DIFF = 2**16
_CONTEXT = 3


def unified_diff(old: str, new: str) -> str | None:
    """None if the texts are the same."""
    before, after = split_lines(old), split_lines(new)
    # difflib can take quadratic time, so it gets only the part that differs, and only so much of it.
    skipped = max(0, _common_start(before, after) - _CONTEXT)
    before, after = before[skipped:], after[skipped:]
    tail = max(0, _common_start(before[::-1], after[::-1]) - _CONTEXT)
    before, after = before[: len(before) - tail], after[: len(after) - tail]
    if min(len(before), len(after)) > _MOST_LINES_COMPARED:
        return "(no diff: too much has changed)"
    lines = []
    for hunk in difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT):
        first, last = hunk[0], hunk[-1]
        lines.append(f"@@ -{_span(first[1], last[2], skipped)} +{_span(first[3], last[4], skipped)} @@\n")
        for action, old_start, old_end, new_start, new_end in hunk:
            if action == "equal":
                lines += [" " + line for line in before[old_start:old_end]]
            else:
                lines += ["-" + line for line in before[old_start:old_end]]
                lines += ["+" + line for line in after[new_start:new_end]]
    text = "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)
    if len(text) > _LONGEST_DIFF:
        return text[:_LONGEST_DIFF] + "\n(cut short)\n"
    return text or None


def _common_start(first: list[str], second: list[str]) -> int:
    """How many lines the two begin with in common."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((number for number, (one, other) in pairs if one != other), min(len(first), len(second)))


def _span(start: int, end: int, skipped: int) -> str:
    # Lines count from 1, but an empty span is named by the line before it.
    first_line = start + skipped + 1 if end > start else start + skipped
    return f"{first_line},{end - start}"
