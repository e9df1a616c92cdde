"""The unified diff of two texts, within limits of time and size."""

import difflib
import io

_MOST_LINES_COMPARED = 4000
_LONGEST_DIFF = 2**16


def unified_diff(old: str, new: str, *, brief: bool = False) -> str | None:
    """None if the texts are the same. A `brief` diff, as plans show many of, has less around each change."""
    context, unended = (2, "no newline at the end") if brief else (3, "No newline at end of file")
    before, after = (io.StringIO(text, newline="\n").readlines() for text in (old, new))
    # difflib can take quadratic time, so it gets only the part that differs, and only so much of it.
    skipped = max(0, _common_start(before, after) - context)
    before, after = before[skipped:], after[skipped:]
    tail = max(0, _common_start(before[::-1], after[::-1]) - context)
    before, after = before[: len(before) - tail], after[: len(after) - tail]
    if min(len(before), len(after)) > _MOST_LINES_COMPARED:
        return "(no diff: too much has changed)"
    lines = []
    for hunk in difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(context):
        first, last = hunk[0], hunk[-1]
        header = f"@@ -{_span(first[1], last[2], skipped)} +{_span(first[3], last[4], skipped)} @@\n"
        lines.append(header.replace(",1 ", " ") if brief else header)
        for action, old_start, old_end, new_start, new_end in hunk:
            if action == "equal":
                lines += [" " + line for line in before[old_start:old_end]]
            else:
                lines += ["-" + line for line in before[old_start:old_end]]
                lines += ["+" + line for line in after[new_start:new_end]]
    text = "".join(line if line.endswith("\n") else f"{line}\n\\ {unended}\n" for line in lines)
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
