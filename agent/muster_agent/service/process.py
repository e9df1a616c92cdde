"""The agent's side of a run's process."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Final

import structlog

from muster_agent.engine.settings import RunSettings
from muster_agent.service import protocol
from muster_agent.service.journal import Job
from muster_agent.service.last_good import CachedCatalog
from muster_agent.service.manual import ManualRun
from muster_agent.service.settings import Settings
from muster_proto.runtime.children import Child, python_command
from muster_proto.runtime.programs import child_environment

FACTS_SECONDS: Final = 900
OVERRUN_SECONDS: Final = 120
"""The engine ends a run at its deadline. This is for when it is stuck past that."""
LOCK_SECONDS: Final = 60

log = structlog.get_logger()


class RunDied(Exception):
    """The process ended or hung without an answer."""


class RunProcess:
    """A child that gathers facts and applies a catalog, and that ends with its run or its watch."""

    def __init__(self, settings: Settings, node: str, manual: ManualRun | None = None) -> None:
        self._settings = settings
        self._node = node
        self._manual = manual
        self._told: set[str] = set()
        variables = child_environment()
        if manual:
            variables |= {os.fsdecode(name): os.fsdecode(value) for name, value in manual.request.variables.items()}
        self._child: Child[protocol.ToProcess, protocol.FromProcess] = Child(
            python_command("-m", "muster_agent.service.child"), protocol.FromProcess, environment=variables
        )
        self._watcher: threading.Thread | None = None

    def gather(self, plugins: Path | None, environment: str, puppet: int) -> bytes:
        """The facts, packed."""
        fact_settings = self._settings.for_facts(self._node, plugins, environment, puppet)
        gathered = self._do(protocol.GatherTask(fact_settings), FACTS_SECONDS)
        assert isinstance(gathered, protocol.Gathered)
        for problem in gathered.problems:
            if self._manual is None:
                log.warning("fact_failed", reason=problem)
            elif problem not in self._told:
                self._told.add(problem)
                self._manual.say("warning", problem)
        return gathered.packed_facts

    def apply(
        self, held: CachedCatalog, plugins: Path | None, job: Job, *, frozen: bool
    ) -> protocol.Applied | protocol.Skipped:
        """`frozen` also holds back the resources with `noop => false`, which a noop run changes."""
        task = self._apply_task(held, plugins, job, frozen=frozen)
        outcome = self._do(task, self._settings.run_seconds + OVERRUN_SECONDS)
        assert isinstance(outcome, protocol.Applied | protocol.Skipped)
        return outcome

    def watch(self, held: CachedCatalog, plugins: Path | None, on_repair: Callable[[protocol.Applied], None]) -> None:
        """Goes on until `stop_watching` or `close`."""
        task = self._apply_task(held, plugins, Job("", 0), frozen=False)
        task.watch = True

        def listen() -> None:
            with suppress(EOFError, OSError):
                self._child.pipe.send(task)
                while isinstance(repair := self._child.pipe.receive(), protocol.Applied):
                    on_repair(repair)

        self._watcher = threading.Thread(target=listen, name="watch", daemon=True)
        self._watcher.start()

    def interrupt(self) -> None:
        """For any thread."""
        self._child.signal(protocol.INTERRUPT)

    def stop_watching(self) -> None:
        """For any thread."""
        if self._watcher:
            self._child.finish()

    def close(self) -> None:
        self._child.finish()
        if self._watcher:
            self._watcher.join(OVERRUN_SECONDS)
        self._child.close(10)

    def _apply_task(self, held: CachedCatalog, plugins: Path | None, job: Job, *, frozen: bool) -> protocol.ApplyTask:
        settings = self._settings
        run_settings = RunSettings(
            vardir=str(settings.state_dir),
            node=self._node,
            environment=held.environment,
            puppet=held.puppet,
            modulepath=(str(plugins),) if plugins else (),
            identity=str(settings.identity_dir),
            noop=job.noop,
            frozen=frozen,
            tags=tuple(job.tags),
            skip_tags=tuple(job.skip_tags),
            deadline_seconds=settings.run_seconds,
            lazy_deferred=settings.lazy_deferred,
            show_diff=settings.show_diff,
            wait_for_lock=LOCK_SECONDS,
        )
        return protocol.ApplyTask(
            settings=run_settings,
            document=held.catalog.document,
            grants=dict(held.catalog.grants),
            orchestrators=tuple(settings.orchestrators),
            identity_dir=settings.identity_dir,
            progress=self._manual is not None,
        )

    def _do(self, task: protocol.ToProcess, seconds: float) -> protocol.FromProcess:
        deadline = time.monotonic() + seconds
        try:
            self._child.pipe.send(task, deadline)
            while isinstance(answer := self._child.pipe.receive(deadline), protocol.Progress):
                if self._manual:
                    self._manual.show(answer)
            return answer
        except TimeoutError:
            self._child.close()
            raise RunDied(f"The run was still going after {seconds:g} seconds, and was killed") from None
        except EOFError:
            if self._manual and isinstance(task, protocol.GatherTask):
                self._manual.check()
            raise RunDied(f"The run's process ended with status {self._child.close(1)}; see the agent's log") from None
