"""Starts the actions that need what a run has: an apply block's catalog, and a look at facts or resources."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from muster_agent.actions.workspace import Workspace
from muster_agent.engine.settings import RunSettings
from muster_agent.facts.settings import FactSettings
from muster_model.actions import Apply, ErrorKind, Inspect, Result
from muster_proto.runtime.children import python_command


class EngineCall(msgspec.Struct):
    """What `engine_program` is given."""

    action: Apply | Inspect
    facts: FactSettings
    run: RunSettings
    state_dir: str
    orchestrators: tuple[str, ...]
    folder: str
    """It has the content of each source, named by its digest."""

    @property
    def result_file(self) -> Path:
        """Not standard output, which a plugin may print to, and which is shown while the action runs."""
        return Path(self.folder, "result.json")


def perform_with_plugins(action: Apply | Inspect, workspace: Workspace) -> Result:
    """In a process of its own, so that it can be cancelled and an idle agent stays small."""
    workspace.require_own_user(f"An {action.kind} step")
    modules = workspace.folder / "modules"
    modules.mkdir()
    workspace.fetch(action.files(), lambda path: 0o700 if path in action.executables else 0o600)
    agent, facts = workspace.site.agent, workspace.site.fact_settings()
    run = RunSettings(
        # The node's memory of its own catalog must not take in another's.
        vardir=str(agent.state_dir / "applies"),
        node=facts.certname or "",
        environment=action.environment,
        puppet=action.puppet,
        modulepath=(str(modules),),
        identity=str(agent.identity_dir),
        noop=not isinstance(action, Apply) or action.noop or agent.noop,
        deadline_seconds=agent.run_seconds,
        lazy_deferred=agent.lazy_deferred,
        show_diff=agent.show_diff,
    )
    facts = replace(facts, environment=run.environment, puppet=run.puppet, modules=tuple(sorted(modules.iterdir())))
    call = EngineCall(action, facts, run, str(agent.state_dir), tuple(agent.orchestrators), str(workspace.folder))
    command = python_command("-m", "muster_agent.actions.engine_program")
    exited = workspace.run(command, input=msgspec.json.encode(call, enc_hook=str))
    if exited.status:
        return exited.cut_short or Result.failure(ErrorKind.NO_RESULT, f"The engine ended with status {exited.status}")
    return Result(msgspec.json.decode(call.result_file.read_bytes(), type=dict[str, Any]))
