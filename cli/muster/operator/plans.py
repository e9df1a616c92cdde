"""Shows a plan, as text or as Markdown for a pull request."""

import json
import re
from collections.abc import Iterator
from typing import Final

from muster.operator.client import Record
from muster.output.console import Output, counted, some_names

MARKS: Final = {"added": "+", "removed": "-", "changed": "~", "reordered": ">"}


def grouped(nodes: list[Record]) -> list[tuple[list[str], list[Record]]]:
    """Each change once, under the names of all the nodes that have exactly it. The widest come first."""
    having: dict[str, list[str]] = {}
    for node in nodes:
        failure = [{"error": node["error"].replace(node["name"], "NODE")}] if node["error"] else []
        for change in failure + node["changes"]:
            having.setdefault(json.dumps(change), []).append(node["name"])
    groups: dict[tuple[str, ...], list[Record]] = {}
    for change, names in having.items():
        groups.setdefault(tuple(names), []).append(json.loads(change))
    return sorted(((list(names), changes) for names, changes in groups.items()), key=lambda group: -len(group[0]))


def _lines(change: Record) -> Iterator[str]:
    """Each starts with a mark that a diff viewer colours."""
    if "error" in change:
        yield from (f"! {line}" for line in f"The compile would fail: {change['error']}".split("\n"))
        return
    mark, action = MARKS[change["action"]], change["action"]
    moved = " is applied earlier, and so the order changes" if action == "reordered" else ""
    yield f"{mark} {'@@' if change['exported'] else ''}{change['resource']}{moved}"
    for parameter in change["parameters"] if action != "removed" else ():
        if "diff" in parameter:
            yield f"    {parameter['name']}:"
            yield from (
                f"{line[:1]}     {line[1:]}" if line[:1] in "+- " else f"      {line}"
                for line in parameter["diff"].splitlines()
            )
        else:
            before, after = (json.dumps(parameter[side], ensure_ascii=False) for side in ("before", "after"))
            yield f"    {parameter['name']}: " + (after if action == "added" else f"{before} -> {after}")


def summary(plan: Record) -> str:
    failing = sum(bool(node["error"]) for node in plan["nodes"])
    failures = f", and {failing:,} would fail" if failing else ""
    return (
        f"{len(plan['nodes']) - failing:,} of {counted(plan['total'] + plan['untouched'], 'node')} in "
        f"{plan['environment']} would change{failures}. "
        f"{len(plan['compiled']):,} had to be compiled."
    )


def _notes(plan: Record) -> Iterator[str]:
    noted: dict[str, list[str]] = {}
    for note in plan["notes"]:
        noted.setdefault(note["note"], []).append(note["name"])
    return (f"{some_names(names)}: {note}" for note, names in noted.items())


def show_changes(output: Output, nodes: list[Record]) -> None:
    for names, changes in grouped(nodes):
        output.line(f"{counted(len(names), 'node')}: {some_names(names)}", "cyan")
        for change in changes:
            output.diff("\n".join(_lines(change)), 2)
        output.line()


def show_plan(output: Output, plan: Record) -> None:
    show_changes(output, plan["nodes"])
    for note in _notes(plan):
        output.line(note, "yellow")
    output.line(summary(plan))


def markdown(plan: Record) -> str:
    parts = [f"### muster plan\n\n{summary(plan)}"]
    for names, changes in grouped(plan["nodes"]):
        parts.append(f"#### {counted(len(names), 'node')}\n\n`{some_names(names)}`")
        parts.append(_fenced("\n".join(line for change in changes for line in _lines(change)), "diff"))
    if notes := "\n".join(_notes(plan)):
        parts += ["#### Notes", _fenced(notes, "text")]
    return "\n\n".join(parts)


def _fenced(text: str, language: str) -> str:
    """The fence is longer than any in the text, so that a file's content can't end it."""
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text}\n{fence}"
