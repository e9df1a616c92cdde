"""The folders that r10k writes: one for each environment, with a record of its deploy."""

import json
from pathlib import Path
from typing import Final

from muster_proto.code.folder import is_environment
from muster_proto.code.git import environment_of
from muster_proto.errors import Refused

RECORD_FILE: Final = ".r10k-deploy.json"
# A module has a `manifests` folder too, so that alone does not mark an environment.
_MARKS: Final = ("environment.conf", RECORD_FILE, "manifests/site.pp")


def environment_folders(folder: Path) -> list[Path]:
    """The environments directly inside a folder that is not one itself."""
    if is_environment(folder):
        return []
    return sorted({found.parents[mark.count("/")] for mark in _MARKS for found in folder.glob(f"[!.]*/{mark}")})


def recorded_environment(folder: Path) -> str | None:
    """r10k's name for the folder, if r10k wrote it. A folder that r10k did not finish is refused."""
    record = folder / RECORD_FILE
    try:
        deployed = json.loads(record.read_bytes())
        name = str(deployed["name"])
        succeeded = deployed.get("deploy_success", True)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, KeyError, TypeError):
        raise Refused(f"{record} is not as r10k writes it. Give --environment.") from None
    if not succeeded:
        raise Refused(f"{record} says that r10k did not finish, so modules may be missing")
    return environment_of(name)
