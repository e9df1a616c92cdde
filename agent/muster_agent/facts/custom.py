"""Modules' Python and Ruby facts, which run in a child process so that one can hang or crash alone.

The child reads one line of JSON. It prints `begin` and `end` around each file or fact that it runs, `fact` and
`problem` as it finds them, and `done`. When it dies, a new child carries on without the piece that was running.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from muster_agent.coprocess import Coprocess, CoprocessError
from muster_agent.facts.providers import default_package_provider, default_service_provider
from muster_agent.facts.settings import FactSettings
from muster_agent.ruby import ruby_command
from muster_model.environments import DEFAULT_ENVIRONMENT

STARTUP_SECONDS = 60


def python_facts(settings: FactSettings, known: dict[str, Any], problems: list[str]) -> dict[str, Any]:
    files = _files(settings, "lib/muster/facts", "*.py")
    if not files:
        return {}
    command = [sys.executable, "-B", "-P", str(Path(__file__).with_name("python_runner.py"))]
    return _supervise(command, {"files": files, "known": known}, settings.timeout, problems)


def ruby_facts(
    settings: FactSettings, known: dict[str, Any], external: dict[str, Any], forced: dict[str, Any], problems: list[str]
) -> dict[str, Any]:
    files = _files(settings, "lib/facter", "*.rb")
    if not files:
        return {}
    command = ruby_command("facts.rb", shutil.which)
    if not command:
        problems.append(f"The Ruby facts of {files[0]} and {len(files) - 1} more files are left out: install ruby")
        return {}
    request = {
        "files": files,
        "known": known,
        "external": list(external),
        "forced": list(forced),
        "libraries": [str(module.absolute() / "lib") for module in settings.modules],
        "providers": {"package": default_package_provider(known), "service": default_service_provider(known)},
        "settings": {
            "vardir": str(settings.vardir),
            "certname": settings.certname,
            "environment": settings.environment or DEFAULT_ENVIRONMENT,
            "noop": settings.noop,
        },
    }
    return _supervise(command, request, settings.timeout, problems)


def _files(settings: FactSettings, folder: str, pattern: str) -> list[str]:
    return [str(file.absolute()) for module in settings.modules for file in sorted((module / folder).glob(pattern))]


def _supervise(command: list[str], request: dict[str, Any], timeout: float, problems: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    skipped: list[str] = []
    while True:
        running: list[str] = []
        child = None
        try:
            child = Coprocess(command)
            line = json.dumps({**request, "settled": found, "skipped": skipped}, default=str)
            child.write(line.encode() + b"\n", STARTUP_SECONDS)
            while True:
                match json.loads(child.read_line(timeout if running else STARTUP_SECONDS)):
                    case ["begin", piece]:
                        running.append(piece)
                    case ["end"]:
                        running.pop()
                    case ["fact", name, value]:
                        found[name] = value
                    case ["problem", text] if text not in problems:
                        problems.append(text)
                    case ["done"]:
                        return {name: value for name, value in found.items() if value is not None}
        except (CoprocessError, ValueError, RecursionError) as error:
            if not running:
                problems.append(f"Some of the modules' facts are left out: {Path(command[0]).name} {error}")
                return {name: value for name, value in found.items() if value is not None}
            problems.append(f"The fact {running[-1]} is left out: it {error}")
            skipped.append(running[-1])
        finally:
            if child:
                child.close()
