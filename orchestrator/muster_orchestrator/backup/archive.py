"""The backup's file: a tar whose first member, backup.json, gives its format and the digest of each other one."""

import hashlib
import io
import shutil
import tarfile
import time
from importlib.metadata import version
from pathlib import Path
from typing import IO, Final

import orjson

from muster_orchestrator.trust.authority import SECRETS_FILE, UPPER_CRLS_FILE
from muster_proto.errors import Refused

FORMAT: Final = 1
INDEX_FILE: Final = "backup.json"
INDEX_LIMIT: Final = 2**16
DATABASE_FILE: Final = "muster.db"
KEY_FILES: Final = {"ca.pem": 0o644, "ca-key.pem": 0o600, UPPER_CRLS_FILE: 0o644, SECRETS_FILE: 0o600}
"""With their modes, in the order of writing: the secrets mark a folder as complete."""
MEMBERS: Final = frozenset({*KEY_FILES, DATABASE_FILE})


def write_archive(folder: Path, output: IO[bytes]) -> None:
    paths, now = [folder / name for name in sorted(MEMBERS) if (folder / name).exists()], time.time()
    digests = {path.name: _digest(path) for path in paths}
    index = orjson.dumps({"format": FORMAT, "release": version("muster"), "made_at": now, "files": digests})
    with tarfile.open(fileobj=output, mode="w|") as archive:
        archive.addfile(_member(INDEX_FILE, len(index), now), io.BytesIO(index))
        for path in paths:
            with path.open("rb") as file:
                archive.addfile(_member(path.name, path.stat().st_size, now), file)


def read_archive(source: IO[bytes], folder: Path) -> float:
    """Unpacks and checks it, and gives the time at which it was made."""
    try:
        with tarfile.open(fileobj=source, mode="r|*") as archive:
            made_at, lacking = _index(archive)
            while member := archive.next():
                # Only names that this module knows become paths.
                if member.name not in MEMBERS & lacking.keys() or not member.isfile():
                    raise Refused(f"The backup is damaged: it holds {member.name[:100]!r}")
                with (folder / member.name).open("xb") as file:
                    shutil.copyfileobj(archive.extractfile(member) or io.BytesIO(), file)
                if _digest(folder / member.name) != lacking.pop(member.name):
                    raise Refused(f"The backup is damaged: its {member.name} has the wrong digest")
    except (tarfile.TarError, EOFError):
        raise Refused("This is not a file from `muster backup`, or it is cut short") from None
    if absent := [name for name in {*lacking, *MEMBERS - {UPPER_CRLS_FILE}} if not (folder / name).exists()]:
        raise Refused(f"The backup is cut short: it lacks {min(absent)[:100]}")
    return made_at


def _index(archive: tarfile.TarFile) -> tuple[float, dict[str, str]]:
    first = archive.next()
    file = archive.extractfile(first) if first and first.isfile() and first.name == INDEX_FILE else None
    if file is None:
        raise Refused("This is not a file from `muster backup`")
    try:
        index = orjson.loads(file.read(INDEX_LIMIT))
        if index["format"] > FORMAT:
            raise Refused(f"The backup has format {index['format']}, from a newer muster. Upgrade muster to open it.")
        return float(index["made_at"]), dict(index["files"].items())
    except (ValueError, TypeError, KeyError, AttributeError):
        raise Refused(f"The backup is damaged: its {INDEX_FILE} is malformed") from None


def _member(name: str, size: int, at: float) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = size, 0o600, int(at)
    return member


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
