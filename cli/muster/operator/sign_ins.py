"""The tokens that `muster login` has got, one for each fleet, in files that only their owner can read."""

import hashlib
from pathlib import Path
from typing import Final

from muster.errors import CommandError
from muster_proto.runtime.storage import write_file

FOLDER: Final = "~/.config/muster/sign-ins"


def saved_token(url: str) -> str:
    """Empty if there is none."""
    try:
        return _file(url).read_text(errors="replace")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise CommandError(f"Cannot read {_file(url)}: {error.strerror}") from None


def save_token(url: str, token: str) -> None:
    save_file(_file(url), token)


def forget_token(url: str) -> None:
    _file(url).unlink(missing_ok=True)


def save_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        write_file(path, text.encode())
    except OSError as error:
        raise CommandError(f"Cannot write {path}: {error.strerror}") from None


def _file(url: str) -> Path:
    return Path(FOLDER).expanduser() / hashlib.sha256(url.rstrip("/").encode(errors="replace")).hexdigest()[:32]
