"""The agent's side of a run's process."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Final

import structlog

from muster_agent.service.last_good import Held
from muster_agent.service.orders import Job
from muster_agent.service.settings import Settings
from muster_proto.runtime.children import Child, Frame

FACTS_SECONDS: Final = 900
OVERRUN_SECONDS: Final = 120
"""The engine ends a run at its deadline. This is for when it is stuck past that."""
LOCK_SECONDS: Final = 60

log = structlog.get_logger()


class RunDied(Exception):
    """The process ended or hung without an answer."""


class RunProcess:
    def __init__(self, settings: Settings, node: str) -> None:
        self._settings = settings
        self._node = node
        self._child = Child("muster_agent.service.child")
        self._watcher: threading.Thread | None = None

    def gather(self, plugins: Path | None, environment: str, puppet: int) -> bytes:
        """The facts, packed."""
        settings = self._settings
        given = {
            "certname": self._node,
            "environment": environment,
            "puppet": puppet,
            "noop": settings.noop,
            "overrides": settings.facts,
            "legacy": settings.legacy_facts,
            "cloud": settings.cloud_facts,
            "vardir": str(settings.state_dir),
        }
        folders = None if settings.facts_dirs is None else list(map(str, settings.facts_dirs))
        task = {"task": "gather", "settings": given, "plugins": plugins and str(plugins), "external_dirs": folders}
        head, (facts,) = self._do(Frame(task, []), FACTS_SECONDS)
        for problem in head["problems"]:
            log.warning("fact_failed", reason=problem)
        return facts

    def apply(self, held: Held, plugins: Path | None, job: Job, *, frozen: bool) -> Frame:
        """`frozen` also holds back the resources with `noop => false`, which a noop run changes."""
        task = self._task("apply", held, plugins, job)
        task.head["settings"]["frozen"] = frozen
        return self._do(task, self._settings.run_seconds + OVERRUN_SECONDS)

    def watch(self, held: Held, plugins: Path | None, on_repair: Callable[[Frame], None]) -> None:
        """Goes on until `stop_watching` or `close`."""

        def listen(task: Frame) -> None:
            with suppress(EOFError, OSError):
                self._child.pipe.send(task.head, *task.parts)
                while True:
                    on_repair(self._child.pipe.receive())

        task = self._task("watch", held, plugins, Job("", 0))
        self._watcher = threading.Thread(target=listen, args=(task,), name="watch", daemon=True)
        self._watcher.start()

    def stop_watching(self) -> None:
        """For any thread."""
        if self._watcher:
            self._child.finish()

    def close(self) -> None:
        self._child.finish()
        if self._watcher:
            self._watcher.join(OVERRUN_SECONDS)
        self._child.close(10)

    def _task(self, name: str, held: Held, plugins: Path | None, job: Job) -> Frame:
        settings = self._settings
        given = {
            "vardir": str(settings.state_dir),
            "node": self._node,
            "environment": held.environment,
            "puppet": held.puppet,
            "modulepath": [str(plugins)] if plugins else [],
            "noop": job.noop,
            "tags": job.tags,
            "skip_tags": job.skip_tags,
            "deadline_seconds": settings.run_seconds,
            "lazy_deferred": settings.lazy_deferred,
            "show_diff": settings.show_diff,
            "wait_for_lock": LOCK_SECONDS,
        }
        content = {
            "orchestrators": settings.orchestrators,
            "identity": str(settings.identity_dir),
            "grants": dict(held.catalog.grants),
        }
        return Frame({"task": name, "settings": given, "content": content}, [held.catalog.document])

    def _do(self, task: Frame, seconds: float) -> Frame:
        deadline = time.monotonic() + seconds
        try:
            self._child.pipe.send(task.head, *task.parts, deadline=deadline)
            return self._child.pipe.receive(deadline)
        except TimeoutError:
            self._child.close()
            raise RunDied(f"The run was still going after {seconds:g} seconds, and was killed") from None
        except EOFError:
            raise RunDied(f"The run's process ended with status {self._child.close(1)}; see the agent's log") from None
