"""Shows a plan, as text or as Markdown for a pull request."""

import json
import re
from collections.abc import Iterator
from typing import Final, cast

from muster.errors import CommandError
from muster.operator.client import Client, Record
from muster.output.console import Output
from muster_model.diff import ResourceChange
from muster_model.groups import NODE_GROUPS
from muster_model.likeness import ChangedNode, Group, group_changes
from muster_model.wording import counted, some_names

MARKS: Final = {"added": "+", "removed": "-", "changed": "~", "reordered": ">"}


def _group_lines(group: Group) -> Iterator[str]:
    """Each starts with a mark that a diff viewer colours."""
    for error in group.errors:
        yield from (f"! {line}" for line in f"The compile would fail: {error}".split("\n"))
    for change in group.changes:
        yield from _lines(change)


def _groups(nodes: list[Record]) -> list[Group]:
    return group_changes(cast(list[ChangedNode], nodes))


def _lines(change: ResourceChange) -> Iterator[str]:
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
            before, after = (json.dumps(parameter.get(side), ensure_ascii=False) for side in ("before", "after"))
            yield f"    {parameter['name']}: " + (after if action == "added" else f"{before} -> {after}")


def summary(plan: Record) -> str:
    failing = sum(bool(node["error"]) for node in plan["nodes"])
    failures = f", and {failing:,} would fail" if failing else ""
    doubtful = len(plan["touched"]) - len(plan["nodes"])
    doubts = f"{doubtful:,} more may change, as noted. " if doubtful else ""
    where = "" if plan["environment"] == NODE_GROUPS else f" in {plan['environment']}"
    return (
        f"{len(plan['nodes']) - failing:,} of {counted(plan['total'] + plan['untouched'], 'node')}{where} "
        f"would change{failures}. {doubts}"
        f"{len(plan['compiled']):,} had to be compiled."
    )


def _notes(plan: Record) -> Iterator[str]:
    noted: dict[str, list[str]] = {}
    for note in plan["notes"]:
        noted.setdefault(note["note"], []).append(note["name"])
    return (f"{some_names(names)}: {note}" for note, names in noted.items())


def show_changes(output: Output, nodes: list[Record]) -> None:
    for group in _groups(nodes):
        output.line(f"{counted(len(group.names), 'node')}: {some_names(group.names)}", "cyan")
        output.diff("\n".join(_group_lines(group)), 2)
        output.line()


def follow_plan(
    client: Client,
    output: Output,
    number: int,
    *,
    as_markdown: bool,
    detailed_exitcodes: bool,
    more: Record | None = None,
) -> None:
    """Waits for a plan and shows it, in JSON with `more` keys. It exits 1 if a node would fail to compile."""
    for plan in client.follow(f"/plans/{number}"):
        output.progress(f"Compiled {plan['done']:,} of {plan['total']:,} nodes")
    output.progress("")
    if plan["error"]:
        raise CommandError(plan["error"])
    results = list(client.items(f"/plans/{number}/nodes"))
    kept = ("name", "changes", "error", "own_words")
    plan["nodes"] = [{key: node[key] for key in kept if key in node} for node in results if node["differs"]]
    plan["notes"] = [
        {"name": node["name"], "note": note} for node in results for note in node.get("notes", [node["note"]]) if note
    ]
    plan["touched"] = [node["name"] for node in results if node.get("touched", node["differs"])]
    plan["compiled"] = [node["name"] for node in results if node["compiled"]]
    output.document(plan | (more or {}))
    if as_markdown:
        output.line(markdown(plan))
    else:
        show_plan(output, plan)
    if any(node["error"] for node in plan["nodes"]):
        raise SystemExit(1)
    if detailed_exitcodes and plan["touched"]:
        raise SystemExit(2)


def show_plan(output: Output, plan: Record) -> None:
    show_changes(output, plan["nodes"])
    for note in _notes(plan):
        output.line(note, "yellow")
    output.line(summary(plan))


def markdown(plan: Record) -> str:
    parts = [f"### muster plan\n\n{summary(plan)}"]
    for group in _groups(plan["nodes"]):
        parts.append(f"#### {counted(len(group.names), 'node')}\n\n`{some_names(group.names)}`")
        parts.append(_fenced("\n".join(_group_lines(group)), "diff"))
    if notes := "\n".join(_notes(plan)):
        parts += ["#### Notes", _fenced(notes, "text")]
    return "\n\n".join(parts)


def _fenced(text: str, language: str) -> str:
    """The fence is longer than any in the text, so that a file's content can't end it."""
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text}\n{fence}"
