"""Finds the services that are set up on this host, and runs the checks of each."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final

from muster.doctor.findings import Finding
from muster.doctor.members import check_member
from muster.doctor.ruby import check_ruby
from muster_proto.errors import FleetError, Refused

DEFAULT_FOLDER: Final = Path("/etc/muster")


def settings_files(services: Sequence[str], chosen: str | None, config: Path | None) -> dict[str, Path | None]:
    """None stands for a service that has its settings in variables alone."""
    if config and not config.is_dir():
        if not chosen and config.stem not in services:
            raise Refused(f"Say whose settings {config} holds: {', '.join(services)}")
        return {chosen or config.stem: config}
    named = os.environ.get("MUSTER_CONFIG")
    operator = Path(named) if named and not config else None
    folder = config or (operator.parent if operator else DEFAULT_FOLDER)
    usual = {name: folder / f"{name}.toml" for name in services}
    found: dict[str, Path | None] = {name: path for name, path in usual.items() if os.path.exists(path)}
    if operator:
        found["operator"] = operator
    if chosen:
        return {chosen: found.get(chosen)}
    if not found:
        raise Refused(f"{folder} has no service's settings. Run `muster init` or `muster join`, or give --config.")
    return found


def run_checks(files: Mapping[str, Path | None]) -> Iterator[tuple[str, Finding]]:
    for service, path in files.items():
        try:
            for finding in _checks(service, path):
                yield service, finding
        except FleetError as error:
            yield service, Finding("settings", "failed", str(error))
        except OSError as error:
            yield service, Finding("settings", "failed", f"Cannot read {error.filename or path}: {error.strerror}")
    yield "host", check_ruby(needed=not files.keys().isdisjoint(("worker", "agent")))


def _checks(service: str, path: Path | None) -> Iterator[Finding]:
    try:
        if service == "orchestrator":
            from muster.doctor.orchestrator import check_orchestrator

            yield from check_orchestrator(path)
        elif service == "operator":
            from muster.doctor.operator import check_operator

            yield from check_operator(path)
        else:
            yield from check_member(service, path)
        if service == "worker":
            from muster.doctor.eyaml import check_eyaml

            yield from check_eyaml(path)
    except ModuleNotFoundError:
        yield Finding("settings", "warning", "Not checked: this muster is the agent's package, which lacks the rest")
