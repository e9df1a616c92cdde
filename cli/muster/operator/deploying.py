"""Uploads what the orchestrator lacks of some code, deploys it, and follows the rollout."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from muster.errors import CommandError, fleet_errors
from muster.operator.client import Client, Record, path_segment
from muster.operator.jobs import await_job, show_job, show_standing
from muster.operator.options import without_none
from muster.output.console import Output, printable
from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.states import DeployState, JobState
from muster_model.wording import counted, some_names
from muster_proto.code.folder import Folder
from muster_proto.code.git import work_tree
from muster_proto.code.location import CodeLocation
from muster_proto.code.puppetfile import missing_modules

DIGESTS_A_CALL: Final = 20_000


def module_folders(client: Client, modulepath: str | Sequence[str | Path] | None) -> list[Path]:
    if modulepath is None:
        return list(client.config.modulepath)
    return [Path(entry) for entry in (modulepath.split(":") if isinstance(modulepath, str) else modulepath) if entry]


def upload(
    client: Client,
    code: CodeLocation,
    modules: Sequence[Path],
    prepare: str | None = None,
    puppet: int | None = None,
    ignore: Sequence[str] = (),
    *,
    needs_modules: bool = False,
) -> Record:
    """Gives the body with which to ask for a deploy or a plan. `needs_modules` holds a folder to its Puppetfile."""
    try:
        command = shlex.split(prepare or "")
    except ValueError as error:
        raise CommandError(f"--prepare: {error}") from None
    with fleet_errors(), code.read(modules, command, ignore) as (folder, source):
        if needs_modules and code.ref is None:
            _refuse_missing_modules(Path(code.source), folder)
        version = _upload(client, folder)
    return {
        "version": version,
        "environment": code.environment,
        "source": re.sub(r"\s", " ", printable(source))[-1000:],
        **without_none({"puppet": puppet}),
    }


def _refuse_missing_modules(root: Path, folder: Folder) -> None:
    if missing := missing_modules(root, folder.index.files):
        raise CommandError(
            f"{root / 'Puppetfile'} names modules that are not there: {some_names(missing)}. Install them, as with "
            "`r10k puppetfile install`, give --modulepath, or give --allow-missing-modules."
        )


def warn_of_work_tree(output: Output, code: CodeLocation) -> None:
    tree = work_tree(Path(code.source)) if code.ref is None else None
    for warning in tree.warnings(code.environment) if tree else ():
        output.note(f"Warning: {code.source}: {warning}")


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
    environment: str = DEFAULT_ENVIRONMENT,
    modulepath: str | Sequence[str | Path] | None = None,
    puppet: int | None = None,
    ignore: Sequence[str] = (),
) -> Record:
    modules = module_folders(client, modulepath)
    return client.post(
        "/deploys", upload(client, CodeLocation(str(folder), environment), modules, puppet=puppet, ignore=ignore)
    )


def switch_puppet(client: Client, environment: str, puppet: int) -> None:
    """Deploys the code that an environment has again, if that is for another version of Puppet."""
    for row in client.items("/environments"):
        if row["name"] == environment and row["puppet"] != puppet:
            source = f"deploy {row['deploy']} for Puppet {puppet}"
            client.post(
                "/deploys", {"version": row["version"], "environment": environment, "source": source, "puppet": puppet}
            )


def follow_deploy(client: Client, output: Output, deploy: Record, *, detach: bool) -> Record:
    """The deploy as it ends, with `succeeded` and its job's `nodes`. The last line that it prints says what is live."""
    name = f"{deploy['environment']} at {deploy['version'][:12]}"
    verb = "Deployed" if deploy["state"] == DeployState.DEPLOYED else "Rolling out"
    output.line(f"{verb} {name} (deploy {deploy['id']}). It touches {counted(len(deploy['touched']), 'node')}.")
    if deploy["job"] is None or detach:
        if deploy["job"]:
            output.line(f"Started job {deploy['job']}.")
        show_standing(output, deploy)
        return {**deploy, "succeeded": True, "nodes": []}
    job = await_job(client, output, deploy["job"])
    show_job(output, job)
    ended = client.get(f"/deploys/{deploy['id']}")
    show_standing(output, ended)
    return {
        **deploy,
        **ended,
        "succeeded": job["state"] == JobState.SUCCEEDED,
        "reason": job["reason"],
        "nodes": job["nodes"],
    }


def roll_back(client: Client, output: Output, environment: str, body: Record, *, detach: bool) -> None:
    """Exits 1 if a node that was to run keeps what was taken back."""
    deploy = client.post(f"/environments/{path_segment(environment)}/rollback", body)
    result = follow_deploy(client, output, deploy, detach=detach)
    if any(_keeps_withdrawn_code(node) for node in result["nodes"]):
        result["succeeded"] = False
    output.document(result)
    if not result["succeeded"]:
        raise SystemExit(1)


def _keeps_withdrawn_code(node: Record) -> bool:
    if node["status"] in ("unchanged", "changed"):
        return bool(node["noop"] and node["pending"])
    return node["status"] == "failed" or not node["pull_only"]
