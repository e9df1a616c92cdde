"""How each kind of action is carried out."""

from collections.abc import Callable
from typing import Any, Final

from muster_agent.actions.results import command_result
from muster_agent.actions.tasks import perform_task
from muster_agent.actions.transfers import perform_download, perform_upload
from muster_agent.actions.with_plugins import perform_with_plugins
from muster_agent.actions.workspace import Workspace
from muster_model.actions import Action, Apply, Command, Download, Inspect, Ping, Result, Script, Task, Upload


def perform_command(command: Command, workspace: Workspace) -> Result:
    return command_result(workspace.run(["/bin/sh", "-c", command.text], variables=command.variables))


def perform_script(script: Script, workspace: Workspace) -> Result:
    workspace.fetch(script.files())
    program = str(workspace.folder / script.file.path)
    return command_result(workspace.run([program, *script.arguments], variables=script.variables))


PERFORMERS: Final[dict[type[Action], Callable[[Any, Workspace], Result]]] = {
    Command: perform_command,
    Script: perform_script,
    Task: perform_task,
    Upload: perform_upload,
    Download: perform_download,
    Ping: lambda ping, workspace: Result({}),
    Inspect: perform_with_plugins,
    Apply: perform_with_plugins,
}
