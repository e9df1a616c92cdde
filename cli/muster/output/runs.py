"""Shows a run on this machine: its log as it goes, then its diffs and totals."""

import json
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from muster_model.report import RunReport


class RunOutput:
    """What `muster apply` and `muster agent --once` print. With --json, standard output has only the report."""

    def __init__(self, as_json: bool, verbose: bool) -> None:
        self._as_json = as_json
        self._verbose = verbose

    def log(self, level: str, source: str | None, message: str) -> None:
        if level in ("debug", "info") and not self._verbose:
            return
        label = {"status": "", "notice": "", "err": "Error: "}.get(level, f"{level.capitalize()}: ")
        subject = f"{source}: " if source else ""
        click.echo(f"{label}{subject}{message}", err=self._as_json or bool(label))

    def result(self, report: "RunReport", problem: str | None, *, applied: bool) -> None:
        """`problem` is what went wrong with the run as a whole."""
        import msgspec

        if problem:
            self.log("err", None, problem)
        if self._as_json:
            click.echo(json.dumps(msgspec.to_builtins(report), indent=2))
        elif applied:
            for outcome in report.resources:
                for event in outcome.events:
                    if event.diff:
                        click.echo(f"--- {outcome.ref}\n{event.diff.rstrip()}")
            counts = msgspec.structs.asdict(report.counts)
            total = counts.pop("total")
            summary = ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "nothing to change"
            noun = "resource" if total == 1 else "resources"
            click.echo(f"{total} {noun} in {report.seconds:.2f} s: {summary}")
