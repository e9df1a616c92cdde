"""Checks that an orchestrator can fetch the control repo, and has the program that installs its modules."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from muster.doctor.accounts import account_of, owner_of
from muster.doctor.findings import Finding
from muster_orchestrator.settings import Git
from muster_proto.code.git import without_credentials
from muster_proto.runtime.programs import child_environment, run_program

TIMEOUT_SECONDS: Final = 30


def check_git(git: Git, state_dir: Path) -> Iterator[Finding]:
    """The owner of `state_dir` is taken for the user that runs the orchestrator."""
    yield _check_repository(git.url, state_dir)
    if not git.prepare:
        return
    # One with a relative path lies in the checkout.
    program = git.prepare[0]
    if found := shutil.which(program):
        yield Finding("prepare", "ok", f"{found} installs the modules")
    elif os.path.isabs(program) or "/" not in program:
        yield Finding("prepare", "failed", f"git.prepare runs {program}, which is not installed")


def _check_repository(url: str, state_dir: Path) -> Finding:
    owner, shown = owner_of(state_dir), without_credentials(url)
    account = account_of(owner)
    variables = child_environment() | {"GIT_TERMINAL_PROMPT": "0"}
    if owner and account:
        # The caller's own credentials must not make up for the service's.
        variables = {"PATH": os.environ.get("PATH", os.defpath), "HOME": owner.pw_dir, "GIT_TERMINAL_PROMPT": "0"}
    command = ["git", "ls-remote", "--heads", "--", url]
    try:
        done = run_program(command, timeout=TIMEOUT_SECONDS, environment=variables, user=account, cwd="/")
    except TimeoutError:
        return Finding("git", "failed", f"{shown} does not answer within {TIMEOUT_SECONDS} s")
    except OSError as error:
        return Finding("git", "failed", f"Cannot run git: {error.strerror}")
    if done.status:
        complaint = without_credentials(done.stderr.decode(errors="replace")).strip().partition("\n")[0]
        return Finding("git", "failed", f"The orchestrator's user can't read {shown}: {complaint}")
    return Finding("git", "ok", f"{shown} answers. Branches in it: {len(done.stdout.splitlines()):,}")
