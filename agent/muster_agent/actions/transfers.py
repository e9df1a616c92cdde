"""Carries a runbook's files to and from the node."""

import base64
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from muster_agent.actions.workspace import ActionFailed, Workspace
from muster_model.actions import Download, ErrorKind, Result, Upload
from muster_model.snapshot import check_path

DOWNLOAD_LIMIT: Final = 5 * 2**20
"""Bytes from one node, which in Base64 still fit a result."""


def perform_upload(upload: Upload, workspace: Workspace) -> Result:
    """It is made whole in the workspace and then moved, by the action's user. A folder in its way takes it in."""
    for folder in upload.folders:
        (workspace.folder / check_path(folder)).mkdir(parents=True, exist_ok=True)
    for path, content in upload.contents.items():
        place = workspace.folder / check_path(path)
        place.parent.mkdir(parents=True, exist_ok=True)
        place.touch(0o600)
        place.write_bytes(content)
    (name,) = {path.partition("/")[0] for path in (*upload.folders, *upload.contents, *(f.path for f in upload.tree))}
    workspace.fetch(upload.tree, lambda path: 0o755 if path in upload.executables else 0o644)
    exited = workspace.run(["mv", "-f", "--", str(workspace.folder / name), upload.destination])
    if exited.status:
        cause = exited.printed.stderr.content().decode(errors="replace").strip()
        return exited.cut_short or Result.failure(ErrorKind.TASK_FILE, f"Cannot write {upload.destination}: {cause}")
    return Result({"_output": f"Uploaded {upload.subject}"})


def perform_download(download: Download, workspace: Workspace) -> Result:
    workspace.require_own_user("A download")
    source, files, room = Path("/", download.source), {}, DOWNLOAD_LIMIT
    try:
        for file in _regular_files(source):
            workspace.check()
            with file.open("rb") as opened:
                content = opened.read(room + 1)
            room -= len(content) + len(str(file))
            if room < 0:
                raise ActionFailed(ErrorKind.OUTPUT_LIMIT, f"{source} is past the limit of {DOWNLOAD_LIMIT:,} bytes")
            files[str(file.relative_to(source.parent))] = base64.b64encode(content).decode()
    except OSError as error:
        return Result.failure(ErrorKind.TASK_FILE, f"Cannot read {error.filename}: {error.strerror}")
    return Result({"_output": f"Downloaded {source}", "_sensitive": files})


def _regular_files(source: Path) -> Iterator[Path]:
    """Links within a folder are passed over, since whoever can write there could aim one at any file."""
    if source.is_file():
        yield source
        return
    with os.scandir(source) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.is_file(follow_symlinks=False) or entry.is_dir(follow_symlinks=False):
                yield from _regular_files(Path(entry.path))
