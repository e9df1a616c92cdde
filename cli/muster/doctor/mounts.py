"""Checks that an orchestrator can serve each mount of its `fileserver.conf`, and says who may read it."""

import os
from collections.abc import Iterator
from pathlib import Path

from muster.doctor.accounts import account_of, may_read, owner_of
from muster.doctor.findings import Finding
from muster_orchestrator.mounts.config import Mount, read_conf
from muster_proto.errors import Refused


def check_mounts(path: Path, state_dir: Path) -> Iterator[Finding]:
    """The owner of `state_dir` is taken for the user that runs the orchestrator."""
    try:
        conf = read_conf(path)
    except Refused as error:
        yield Finding("mounts", "failed", str(error))
        return
    if not _may_read(str(path), state_dir):
        yield Finding("mounts", "failed", f"The orchestrator's user can't read {path}")
    for note in conf.notes:
        yield Finding("mounts", "warning", note)
    for mount in conf.mounts.values():
        yield _check_mount(mount, list(conf.mounts.values()), state_dir)


def _check_mount(mount: Mount, mounts: list[Mount], state_dir: Path) -> Finding:
    check = f"mount {mount.name}"
    folder, own_part = mount.parts
    if not os.path.isdir(folder):
        return Finding(check, "failed", f"{folder} is not a folder on this host")
    if not _may_read(os.path.join(folder, "."), state_dir):
        return Finding(check, "failed", f"The orchestrator's user can't read {folder}")
    if mount.is_withheld:
        advice = "which muster doesn't apply. It is served once it has `allow` lines that name its nodes"
        return Finding(check, "failed", f"It has rules in {mount.auth_conf}, {advice}")
    if own_part:
        return Finding(check, "ok", f"{mount.path}, with a folder for each node")
    for other in mounts:
        if other.parts[1] and Path(other.parts[0]).resolve().is_relative_to(Path(folder).resolve()):
            return Finding(check, "warning", f"{folder} holds each node's folder of the mount {other.name}")
    return Finding(check, "ok", f"{folder}, for {'every node' if mount.is_open else 'the nodes that it allows'}")


def _may_read(path: str, state_dir: Path) -> bool:
    return may_read(path, account_of(owner_of(state_dir)))
