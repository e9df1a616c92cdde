"""Files that survive a crash whole, and that name their format."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from muster_proto.errors import Conflict, Refused


def write_file(path: Path, content: bytes | Iterator[bytes], mode: int = 0o600, *, durable: bool = True) -> None:
    """Readers see the old content or the new, never a part. If it is `durable`, that holds after a power cut too."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with open(descriptor, "wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fchmod(descriptor, mode)
            if durable:
                os.fsync(descriptor)
        os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise
    if durable:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """A new name is on the disk only once its folder is."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_record(path: Path, record_format: int, record: dict[str, Any]) -> None:
    write_file(path, orjson.dumps({"format": record_format, **record}))


def read_record(path: Path, known_format: int) -> dict[str, Any] | None:
    """What `write_record` wrote, or None when there is no such file."""
    try:
        record = orjson.loads(path.read_bytes())
        found = int(record.pop("format"))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, KeyError, AttributeError):
        raise Refused(f"{path} is damaged. Restore it, or remove it to start afresh.") from None
    if found > known_format:
        raise Refused(f"{path} has format {found}, from a newer muster; this one reads up to {known_format}")
    return dict(record)


@contextmanager
def exclusive_lock(folder: Path, service: str, mode: int = 0o700) -> Iterator[None]:
    """Makes a service's folder, and keeps a second copy of the service out of it."""
    try:
        folder.mkdir(mode, parents=True, exist_ok=True)
        descriptor = os.open(folder / f"{service}.lock", os.O_CREAT | os.O_RDWR, 0o600)
    except OSError as error:
        raise Refused(f"Cannot use {folder}: {error.strerror}") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict(f"Another {service} is using {folder}") from None
        yield
    finally:
        os.close(descriptor)
