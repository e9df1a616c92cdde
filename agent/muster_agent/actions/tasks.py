"""Runs a task: one of a module's implementations, or one that is built in."""

import shutil
from pathlib import PurePosixPath
from typing import Any

import msgspec

from muster_agent.actions.reboot import reboot
from muster_agent.actions.results import task_result
from muster_agent.actions.workspace import ActionFailed, Workspace
from muster_agent.ruby import find_ruby
from muster_model.actions import ErrorKind, Implementation, Result, Task
from muster_proto.runtime.children import python_command


def perform_task(task: Task, workspace: Workspace) -> Result:
    if task.builtin == "reboot":
        return reboot(workspace, **task.parameters)
    if task.builtin:
        return _run_builtin(task, workspace)
    chosen = _choose(task, workspace)
    workspace.fetch([chosen.executable, *chosen.files])
    parameters = dict(task.parameters)
    if task.noop:
        parameters["_noop"] = True
    parameters["_task"] = task.name
    if chosen.files:
        parameters["_installdir"] = str(workspace.folder)
    variables = {f"PT_{name}": _as_variable(value) for name, value in parameters.items()}
    exited = workspace.run(
        [*_interpreter(chosen, workspace), str(workspace.folder / chosen.executable.path)],
        input=msgspec.json.encode(parameters) if chosen.input_method in ("both", "stdin") else None,
        variables=variables if chosen.input_method in ("both", "environment") else None,
        may_print_json=True,
    )
    return task_result(task.name, exited)


def _run_builtin(task: Task, workspace: Workspace) -> Result:
    """In a process of its own, so that it can be cancelled and an idle agent stays small."""
    call = {"name": task.builtin, "parameters": task.parameters, "facts": workspace.site.fact_settings()}
    command = python_command("-m", "muster_agent.actions.builtin")
    exited = workspace.run(command, input=msgspec.json.encode(call, enc_hook=str), may_print_json=True)
    return task_result(task.name, exited)


def _choose(task: Task, workspace: Workspace) -> Implementation:
    """The first that suits. One that wants Puppet's agent often needs only Ruby, so it is tried if no other suits."""
    features = {"shell", *workspace.settings.features}
    if shutil.which("puppet") or shutil.which("/opt/puppetlabs/bin/puppet"):
        features.add("puppet-agent")
    with_ruby = features | {"puppet-agent"} if find_ruby(shutil.which) else features
    for offered in (features, with_ruby):
        for implementation in task.implementations:
            if offered.issuperset(implementation.requirements):
                return implementation
    message = f"No implementation of {task.name} suits this node, whose features are {', '.join(sorted(features))}"
    raise ActionFailed(ErrorKind.NO_IMPLEMENTATION, message)


def _interpreter(implementation: Implementation, workspace: Workspace) -> list[str]:
    """A Ruby task's first line often names a Ruby that only Puppet's own package has."""
    extension = PurePosixPath(implementation.executable.path).suffix
    program = workspace.settings.interpreters.get(extension) or (extension == ".rb" and find_ruby(shutil.which))
    return [program] if program else []


def _as_variable(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
