"""Follows a runbook's run: shows its steps and messages, saves its downloads, and prints its result."""

import base64
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Final

from muster.errors import CommandError
from muster.operator.client import Client, Record, Unreachable
from muster.output.console import COLOURS, Output, tally
from muster_model.actions import result_sections
from muster_model.snapshot import check_path
from muster_model.states import JobState, RunbookState
from muster_model.wording import counted, some_names

PATIENCE_SECONDS: Final = 15
MOST_FAILURES_SHOWN: Final = 10
_QUIET_LEVELS: Final = ("debug", "info")


class RunbookFollower:
    """Shows one run. With --json, all but its result goes to standard error."""

    def __init__(self, client: Client, output: Output, number: int, downloads: Path, *, verbose: bool) -> None:
        self._client = client
        self._output = output
        self._number = number
        self._path = f"/runbook-runs/{number}"
        self._downloads = downloads
        self._verbose = verbose
        self._shown = -1
        """The last position that has been shown."""
        self._open: set[int] = set()

    def follow(self) -> None:
        """Exits 1 unless it succeeded."""
        attended = time.monotonic()
        try:
            for run in self._client.follow(self._path):
                with suppress(Unreachable):
                    self._show_news()
                if run["worker"] or run["state"] != RunbookState.RUNNING:
                    attended = time.monotonic()
                elif attended < time.monotonic() - PATIENCE_SECONDS:
                    self._say("It is waiting for a worker that takes runbooks and has room for one.", "yellow")
                    attended = float("inf")
        except KeyboardInterrupt:
            watching, cancelling = (f"`muster runbook {verb} {self._number}`" for verb in ("watch", "cancel"))
            self._output.note(f"Runbook run {self._number} goes on. See {watching} and {cancelling}.")
            raise SystemExit(130) from None
        self._show_news()
        self._conclude(self._client.get(f"{self._path}/result"))

    def _say(self, text: str, colour: str | None = None) -> None:
        if self._output.as_json:
            self._output.note(text)
        else:
            self._output.line(text, colour)

    def _show_news(self) -> None:
        after = min(self._open, default=self._shown + 1) - 1
        while after is not None:
            page = self._client.get(f"{self._path}/steps", after=after)
            for entry in page["items"]:
                self._show(entry)
            after = page["next"]

    def _show(self, entry: Record) -> None:
        position, step = entry["position"], entry["step"]
        if position > self._shown:
            self._shown = position
            for message in entry["messages"]:
                self._show_message(message["level"], message["text"])
            if step and (step["kind"] != "sleep" or self._verbose):
                self._open.add(position)
                job = step["job"]
                self._say(f"Starting: {step['title']}" + (f" on {job['target'].rpartition(', in ')[0]}" if job else ""))
        if position in self._open and step["state"] != JobState.RUNNING:
            if step["kind"] == "download" and step["job"]:
                self._save_downloads(step["job"]["id"])
            self._open.remove(position)
            self._say(f"Finished: {step['title']}{_outcome(step)}", COLOURS.get(step["state"]))

    def _show_message(self, level: str, text: str) -> None:
        if level == "message":
            self._say(text)
        elif self._verbose or level not in _QUIET_LEVELS:
            self._say(f"{level}: {text}", None if level in (*_QUIET_LEVELS, "notice") else "yellow")

    def _save_downloads(self, job: int) -> None:
        for node in self._client.items(f"/jobs/{job}/downloads"):
            for path, content in node["files"].items():
                file = self._downloads / check_path(path)
                try:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.touch(0o600)
                    file.write_bytes(base64.b64decode(content))
                except (OSError, ValueError) as error:
                    raise CommandError(f"Cannot save {file}: {error}. The runbook goes on") from None

    def _conclude(self, result: Record) -> None:
        output, state, value = self._output, result["state"], result["value"]
        output.document(value)
        if state == RunbookState.SUCCEEDED:
            if value is not None:
                output.line(value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False))
            output.line(f"Runbook run {self._number} succeeded.", COLOURS[state])
            return
        output.line(f"Runbook run {self._number} {state}: {value['msg']}", COLOURS[state])
        details = value["details"]
        place = f" at {details['file']}:{details['line']}" if {"file", "line"} <= details.keys() else ""
        output.line(f"{value['kind']}{place}", indent=2)
        self._show_failures(details.get("result_set"))
        raise SystemExit(1)

    def _show_failures(self, results: Any) -> None:
        listed = results if isinstance(results, list) else []
        failed = [each for each in listed if isinstance(each, dict) and each.get("status") == "failure"]
        for result in failed[:MOST_FAILURES_SHOWN]:
            self._output.line(result["target"], "red", indent=2)
            for name, text in result_sections(result["action"], result["value"]):
                if name != "value":
                    self._output.line(text.rstrip("\n"), indent=4)
        if rest := failed[MOST_FAILURES_SHOWN:]:
            self._output.line(f"and {counted(len(rest), 'more target')}, which --json shows", indent=2)


def _outcome(step: Record) -> str:
    job, parts = step["job"], []
    if job:
        parts.append(f"{tally(job['states'])} in {job['finished_at'] - job['created_at']:.1f} s, job {job['id']}")
    if step["unknown_nodes"]:
        parts.append(f"there is no node named {some_names(step['unknown_nodes'])}")
    return f" ({'; '.join(parts)})" if parts else ""
