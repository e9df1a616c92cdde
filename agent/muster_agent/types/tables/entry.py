"""What the table types share: comparing one entry's fields, and reading and writing the table's file."""

import errno
import os
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Generic, TypeVar

from muster_agent.errors import ResourceError
from muster_agent.machine.system import System
from muster_agent.resource import Change, Resource

Fields = dict[str, str]
Row = TypeVar("Row")


def entry_changes(
    present: Mapping[str, str] | None, wanted: Mapping[str, str] | None, save: Callable[[], None]
) -> Iterator[Change]:
    """`save` puts the whole entry right, so it is called once however many fields differ."""
    save = cache(save)
    if present is not None and wanted is not None:
        yield from (
            Change(name, present[name], value, save) for name, value in wanted.items() if present[name] != value
        )
    elif present is not None:
        yield Change("ensure", "present", "absent", save)
    elif wanted is not None:
        yield Change("ensure", "absent", "present", save)


def is_wanted(resource: Resource) -> bool:
    return resource.choice("ensure", ("present", "absent"), "present") == "present"


def one_line(name: str, text: str) -> str:
    """A line break would let a value add entries of its own."""
    if "\n" in text or "\r" in text:
        raise ResourceError(f"{name} must not hold a line break")
    return text


def target_path(resource: Resource) -> str | None:
    path = resource.text("target")
    if path in (None, "absent"):
        return None
    if not path.startswith("/"):
        raise ResourceError(f"target must be an absolute path, not {path!r}")
    return os.path.normpath(path)


class Tables(Generic[Row]):
    """Files of one format. Each is read at every turn, and parsed again only if it has changed."""

    def __init__(self, system: System, parse_line: Callable[[str], Row]) -> None:
        self._system = system
        self._parse_line = parse_line
        self._parsed: dict[str, tuple[str, list[Row]]] = {}

    def read(self, path: str) -> list[Row]:
        text = self._system.read_text(path) or ""
        if path not in self._parsed or self._parsed[path][0] != text:
            lines = text.removeprefix("\ufeff").removesuffix("\n").split("\n") if text else []
            self._parsed[path] = (text, [self._parse_line(line) for line in lines])
        return list(self._parsed[path][1])

    def write(self, path: str, lines: list[str], mode: int | None = None, owner: tuple[int, int] | None = None) -> None:
        text = "".join(f"{line}\n" for line in lines)
        try:
            self._system.write(path, text, mode, *(owner or ()))
        except OSError as error:
            # A container's /etc/hosts is a mount point, which nothing can be renamed over.
            if error.errno != errno.EBUSY:
                raise
            with open(os.open(path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
                file.write(text.encode(errors="surrogateescape"))
                file.truncate()
