"""Follows a job with a task, a command or a script, and shows its output and results."""

import json
import time
from typing import Final

from muster.operator.client import PAGE, Client, Denied, Record, Unreachable
from muster.output.console import COLOURS, Output, tally
from muster_model.actions import result_sections
from muster_model.wording import counted, some_names

MOST_STREAMED: Final = 20
"""The live output of more nodes than this is shown only if it is asked for."""
_LONGEST_LINE: Final = 10_000


class LiveOutput:
    """Shows what a job's nodes print, line by line, on standard error."""

    def __init__(self, client: Client, output: Output, job: int) -> None:
        self._client = client
        self._output = output
        self._path = f"/jobs/{job}/output"
        self._after = 0
        self._unended: dict[str, str] = {}

    def show_new(self) -> None:
        try:
            pieces = self._client.get(self._path, after=self._after, limit=PAGE)["items"]
        except (Unreachable, Denied):
            return
        for piece in pieces:
            node, self._after = piece["node"], piece["id"]
            *lines, rest = (self._unended.pop(node, "") + piece["text"]).split("\n")
            if len(rest) > _LONGEST_LINE:
                lines.append(rest)
            else:
                self._unended[node] = rest
            for line in lines:
                self._output.progress("")
                self._output.note(f"{node} | {line.removesuffix(chr(13))}")


def with_results(client: Client, job: Record) -> Record:
    """The job, with the keys of Bolt's JSON too. Someone without the right to run actions gets it as it is."""
    try:
        items = list(client.items(f"/jobs/{job['id']}/results"))
    except Denied:
        return job
    elapsed = (job["finished_at"] or time.time()) - job["created_at"]
    return {**job, "items": items, "target_count": len(items), "elapsed_time": round(elapsed, 3)}


def show_results(output: Output, job: Record) -> None:
    """Nodes with the same result are shown once, together, and failures last."""
    states = {node["name"]: node["state"] for node in job["nodes"]}
    groups: dict[tuple[str, str], list[Record]] = {}
    for item in job["items"]:
        groups.setdefault((states[item["target"]], json.dumps(_shown(item), sort_keys=True)), []).append(item)
    for (state, _), items in sorted(groups.items(), key=lambda group: (group[0][0] != "succeeded", -len(group[1]))):
        names = some_names([item["target"] for item in items])
        output.line(f"{counted(len(items), 'node')} {state}: {names}", COLOURS.get(state))
        for text, colour in _shown(items[0]):
            output.line(text.replace("\r\n", "\n").removesuffix("\n"), colour, indent=2)
    reason = f" {job['reason']}." if job["reason"] else ""
    output.line(f"Job {job['id']} {job['state']}: {tally(job['states'])}.{reason}")


def _shown(item: Record) -> list[tuple[str, str | None]]:
    """The texts of a result, each with its colour."""
    sections = result_sections(item["action"], item["value"] or {})
    return [(text, {"stderr": "yellow", "error": "red"}.get(name)) for name, text in sections]
