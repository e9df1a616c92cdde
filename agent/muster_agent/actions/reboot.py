"""The built-in task that reboots the node. One agent begins it, and the one that starts afterwards gives its result."""

import time
from typing import Final

from muster_agent.actions.journal import AwaitedReboot
from muster_agent.actions.results import task_result
from muster_agent.actions.workspace import ActionFailed, Workspace
from muster_model.actions import ErrorKind, Result

_POLL_SECONDS: Final = 0.1


class LeftToNextAgent(Exception):
    """The agent is stopping while a reboot is awaited, as it does when the node goes down."""


def reboot(workspace: Workspace, message: str | None = None, delay: int = 0) -> Result:
    due = time.monotonic() + delay
    while time.monotonic() < due:
        if workspace.site.stopping.wait(_POLL_SECONDS):
            raise ActionFailed(ErrorKind.INTERRUPTED, "The agent was stopped before the reboot was due")
        workspace.check()
    awaited = AwaitedReboot(_boot_id(workspace), workspace.deadline)
    workspace.site.journal.await_reboot(workspace.job, awaited)
    exited = workspace.run([*workspace.settings.reboot_command, *filter(None, [message])])
    # The shutdown may well end the very command that asked for it, with a signal.
    if exited.cut_short or 0 < exited.status <= 128:
        return task_result("reboot", exited)
    return await_reboot(workspace, awaited)


def await_reboot(workspace: Workspace, awaited: AwaitedReboot) -> Result:
    """An agent that was only restarted goes on waiting."""
    while _boot_id(workspace) == awaited.boot_id:
        if workspace.site.stopping.wait(_POLL_SECONDS):
            raise LeftToNextAgent
        if time.time() > awaited.deadline:
            raise ActionFailed(ErrorKind.TIMEOUT, "The node was told to reboot, and did not within the job's timeout")
        workspace.check()
    return Result({"status": "rebooted"})


def _boot_id(workspace: Workspace) -> str:
    return workspace.settings.boot_id_file.read_text()
