"""Checks out one ref of a control repo."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Final, NamedTuple

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_proto.errors import Refused
from muster_proto.runtime.programs import child_environment, run_program

TIMEOUT_SECONDS: Final = 900


class CommandFailed(Refused):
    """git, or the command that prepares a checkout, failed. Both use the network, so another try may do better."""


def environment_of(branch: str) -> str:
    """As r10k names them."""
    return re.sub(r"\W", "_", branch.removeprefix("refs/heads/"), flags=re.ASCII)


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/@\s]*@", "", text)


class WorkTree(NamedTuple):
    """How a folder stands in the git repository that tracks it."""

    commit: str
    branch: str | None
    dirty: bool

    def __str__(self) -> str:
        return " ".join(filter(None, (self.branch, self.commit[:12], "(with uncommitted changes)" * self.dirty)))

    def warnings(self, environment: str) -> Iterator[str]:
        if self.dirty:
            yield f"It has changes that are not in commit {self.commit[:12]}."
        usual = (environment, "main", "master") if environment == DEFAULT_ENVIRONMENT else (environment,)
        if self.branch and environment_of(self.branch) not in usual:
            yield f"It is on the branch {self.branch}, and goes to {environment}."


def work_tree(folder: Path) -> WorkTree | None:
    """None where git is absent, or tracks nothing in the folder."""
    git = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false"]
    try:
        if not _run([*git, "ls-tree", "HEAD", "."], folder):
            return None
        commit, branch = _run([*git, "rev-parse", "HEAD", "--abbrev-ref", "HEAD"], folder).split()
        changes = _run([*git, "status", "--porcelain", "--", ".", ":(exclude).r10k-deploy.json"], folder)
    except (Refused, ValueError):
        return None
    return WorkTree(commit, None if branch == "HEAD" else branch, bool(changes))


def branches(repository: str) -> list[str]:
    listed = _run(["git", "ls-remote", "--heads", "--", _located(repository)], None)
    return [line.partition("refs/heads/")[2] for line in listed.splitlines()]


@contextmanager
def checkout(
    repository: str, ref: str, prepare: Sequence[str] = (), *, has_modules: bool = False
) -> Iterator[tuple[Path, str]]:
    """A temporary folder with the ref's files, after `prepare` has run in it, and words for where they came from."""
    if not re.fullmatch(r"[^\s:+*^~?\[\\\0-][^\s:*^~?\[\\\0]*", ref):
        raise Refused(f"{ref[:100]!r} is not a branch, a tag or a commit")
    with tempfile.TemporaryDirectory(prefix="muster-checkout-") as name:
        folder = Path(name)
        _run(["git", "init", "--quiet"], folder)
        _run(["git", "fetch", "--quiet", "--depth=1", "--", _located(repository), ref], folder)
        _run(["git", "-c", "core.autocrlf=false", "checkout", "--quiet", "FETCH_HEAD"], folder)
        commit = _run(["git", "rev-parse", "HEAD"], folder).strip()
        if prepare:
            _run(list(prepare), folder)
        elif _wants_modules(folder) and not has_modules:
            raise Refused(
                "The Puppetfile names modules that the repository does not hold. Give a command that installs them, "
                "such as `r10k puppetfile install`, as --prepare or git.prepare, or give a module path."
            )
        yield folder, f"{without_credentials(repository)} {ref.removeprefix('refs/heads/')} {commit[:12]}"


def _located(repository: str) -> str:
    return os.path.abspath(repository) if os.path.exists(repository) else repository


def _wants_modules(folder: Path) -> bool:
    puppetfile = folder / "Puppetfile"
    named = puppetfile.is_file() and re.search(rb"(?m)^\s*mod\b", puppetfile.read_bytes())
    return bool(named) and not any((folder / "modules").glob("*/"))


def _run(command: list[str], folder: Path | None) -> str:
    # Inside a git hook, these would turn git toward the hook's own repository.
    inherited = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    variables = {name: value for name, value in child_environment().items() if name not in inherited}
    variables["GIT_TERMINAL_PROMPT"] = "0"
    try:
        done = run_program(command, cwd=folder, environment=variables, timeout=TIMEOUT_SECONDS, terminal=True)
    except TimeoutError:
        raise CommandFailed(f"{command[0]} took more than {TIMEOUT_SECONDS} s") from None
    except OSError as error:
        raise Refused(f"Cannot run {command[0]}: {error.strerror}") from None
    if done.status:
        complaint = without_credentials(done.stderr.decode(errors="replace").strip())
        raise CommandFailed(f"{command[0]} failed: {complaint[-2000:]}")
    return done.stdout.decode(errors="replace")
