"""The files and commands that core facts are read from."""

import os
import shutil
from dataclasses import dataclass

from muster_proto.runtime.programs import run_program


@dataclass(frozen=True)
class Machine:
    """The files and commands from which core facts are read."""

    root: str = ""
    """The folder of another system's image, on which no command is run."""
    timeout: float = 30

    def read(self, path: str) -> str | None:
        """A file's text, stripped. None if it is missing, unreadable or blank."""
        try:
            with open(self.root + path, "rb") as file:
                return file.read().decode(errors="replace").strip() or None
        except OSError:
            return None

    def lines(self, path: str) -> list[str]:
        return (self.read(path) or "").splitlines()

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(self.root + folder))
        except OSError:
            return []

    def exists(self, path: str) -> bool:
        return os.path.exists(self.root + path)

    def run(self, command: str, *arguments: str) -> str:
        """A command's output, or nothing if it is not installed or fails."""
        program = shutil.which(command, path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin")
        if self.root or not program:
            return ""
        done = run_program([program, *arguments], environment={**os.environ, "LC_ALL": "C"}, timeout=self.timeout)
        return "" if done.status else done.stdout.decode(errors="replace").strip()


def fields(lines: list[str], separator: str) -> dict[str, str]:
    """Lines of `name SEPARATOR value`, with any quotes around the value removed."""
    parts = (line.partition(separator) for line in lines)
    return {name.strip(): value.strip().strip("\"'") for name, found, value in parts if found}


def size_text(count: int) -> str:
    if count < 1024:
        return f"{count} bytes"
    size = float(count)
    for unit in ("KiB", "MiB", "GiB", "TiB", "PiB", "EiB"):  # noqa: B007
        size /= 1024
        if size < 1023.995:
            break
    return f"{int(size * 100 + 0.5) / 100:.2f} {unit}"


def sizes(**counts: int) -> dict[str, int | str]:
    """Each count both ways: `used` for people and `used_bytes` for code."""
    facts: dict[str, int | str] = {}
    for name, count in counts.items():
        facts |= {name: size_text(count), f"{name}_bytes": count}
    return facts
