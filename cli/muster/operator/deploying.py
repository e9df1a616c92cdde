"""Finds the code that a command names, uploads what the orchestrator lacks of it, and deploys it."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from muster.operator.client import Client, Record
from muster.operator.jobs import await_job, show_job
from muster.operator.options import Problem, given
from muster.operator.output import Output, counted, printable
from muster_orchestrator.code import git
from muster_orchestrator.code.folder import Folder, is_environment
from muster_proto.errors import FleetError

DIGESTS_A_CALL: Final = 20_000


@dataclass(frozen=True)
class Code:
    """One environment's code, in a folder or at a ref of a repository."""

    source: str
    environment: str
    ref: str | None = None


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except FleetError as refusal:
        raise Problem(str(refusal)) from None


def find_code(source: str, environment: str | None, ref: str | None, *, all_branches: bool = False) -> list[Code]:
    """Several for all of a repository's branches, or for a folder of environments such as r10k writes."""
    if ref is not None and all_branches:
        raise Problem("Give --ref or --all-branches, not both")
    with _explained():
        if ref is not None:
            if environment is None and ref.removeprefix("refs/heads/") not in git.branches(source):
                raise Problem(f"The repository has no branch {ref}. For a tag or a commit, give --environment.")
            return [Code(source, environment or git.environment_of(ref), ref)]
        if all_branches:
            found = [Code(source, git.environment_of(name), f"refs/heads/{name}") for name in git.branches(source)]
        elif inner := _environments_in(Path(source)):
            found = [Code(str(folder), git.environment_of(folder.name)) for folder in inner]
        else:
            return [Code(source, environment or _r10k_name(Path(source)) or "production")]
    found = [code for code in found if environment in (None, code.environment)]
    names = [code.environment for code in found]
    if not found:
        raise Problem(f"{git.without_credentials(source)} has no environment {environment or 'at all'}")
    if twice := [name for name in names if names.count(name) > 1]:
        raise Problem(f"Two branches or folders would both be the environment {twice[0]}")
    return found


def _environments_in(folder: Path) -> list[Path]:
    """Only what is plainly an environment counts, since a module has a `manifests` folder too."""
    if is_environment(folder):
        return []
    marks = ("environment.conf", ".r10k-deploy.json", "manifests/site.pp")
    return sorted({mark.parents[name.count("/")] for name in marks for mark in folder.glob(f"[!.]*/{name}")})


def _r10k_name(folder: Path) -> str | None:
    record = folder / ".r10k-deploy.json"
    try:
        deployed = json.loads(record.read_bytes())
        name, succeeded = str(deployed["name"]), deployed.get("deploy_success", True)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, KeyError, TypeError):
        raise Problem(f"{record} is not as r10k writes it. Give --environment.") from None
    if not succeeded:
        raise Problem(f"{record} says that r10k did not finish, so modules may be missing")
    return git.environment_of(name)


def module_folders(client: Client, modulepath: str | Sequence[str | Path] | None) -> list[Path]:
    if modulepath is None:
        return list(client.config.modulepath)
    return [Path(entry) for entry in (modulepath.split(":") if isinstance(modulepath, str) else modulepath) if entry]


def upload(
    client: Client, code: Code, modules: Sequence[Path], prepare: str | None = None, puppet: int | None = None
) -> Record:
    """Gives the body with which to ask for a deploy or a plan."""
    with _explained():
        if code.ref is None:
            if prepare:
                raise Problem("--prepare is for a git checkout: give --ref too")
            _r10k_name(Path(code.source))
            source = str(Path(code.source).absolute())
            version = _upload(client, Folder(Path(code.source), code.environment, modules))
        else:
            try:
                command = shlex.split(prepare or "")
            except ValueError as error:
                raise Problem(f"--prepare: {error}") from None
            with git.checkout(code.source, code.ref, command, has_modules=bool(modules)) as (root, source):
                version = _upload(client, Folder(root, code.environment, modules, confined=True))
    return {
        "version": version,
        "environment": code.environment,
        "source": re.sub(r"\s", " ", printable(source))[-1000:],
        **given({"puppet": puppet}),
    }


def _upload(client: Client, folder: Folder) -> str:
    digests = sorted({entry.digest for entry in folder.index.files.values()})
    for start in range(0, len(digests), DIGESTS_A_CALL):
        missing = client.post("/code/missing", {"digests": digests[start : start + DIGESTS_A_CALL]})["digests"]
        for batch in folder.batches(missing):
            client.post("/code/files", b"".join(len(content).to_bytes(8) + content for content in batch.values()))
    return str(client.post("/code/snapshots", folder.index.encode())["version"])


def deploy_folder(
    client: Client,
    folder: Path,
    environment: str = "production",
    modulepath: str | Sequence[str | Path] | None = None,
    puppet: int | None = None,
) -> Record:
    modules = module_folders(client, modulepath)
    return client.post("/deploys", upload(client, Code(str(folder), environment), modules, puppet=puppet))


def switch_puppet(client: Client, environment: str, puppet: int) -> None:
    """Deploys the code that an environment has again, if that is for another version of Puppet."""
    for row in client.items("/environments"):
        if row["name"] == environment and row["puppet"] != puppet:
            source = f"deploy {row['deploy']} for Puppet {puppet}"
            client.post(
                "/deploys", {"version": row["version"], "environment": environment, "source": source, "puppet": puppet}
            )


def see_deploy_through(client: Client, output: Output, deploy: Record, *, detach: bool) -> Record:
    """The deploy as it ends, with `succeeded` and its job's `nodes`."""
    name = f"{deploy['environment']} at {deploy['version'][:12]}"
    verb = "Deployed" if deploy["state"] == "deployed" else "Rolling out"
    output.line(f"{verb} {name} (deploy {deploy['id']}). It touches {counted(len(deploy['touched']), 'node')}.")
    if deploy["job"] is None or detach:
        if deploy["job"]:
            output.line(f"Started job {deploy['job']}.")
        return {**deploy, "succeeded": True, "nodes": []}
    job = await_job(client, output, deploy["job"])
    show_job(output, job)
    ended = client.get(f"/deploys/{deploy['id']}")
    if ended["state"] == "halted":
        output.line("The rollout has halted, and the nodes that it did not reach keep the old code.", "red")
        output.line("Deploy a fix, or take it back with `muster rollback --run`.")
    return {**deploy, **ended, "succeeded": job["state"] == "succeeded", "reason": job["reason"], "nodes": job["nodes"]}
