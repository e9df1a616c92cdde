"""Reads Puppet's `fileserver.conf`."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from muster_model.mounts import BUILT_IN
from muster_orchestrator.mounts.access import Rule, admits, is_address
from muster_proto.errors import Forbidden, Refused

MAX_BYTES: Final = 2**20
AUTH_CONFS: Final = ("../puppetserver/conf.d/auth.conf", "puppetserver/conf.d/auth.conf")
"""Where Puppet Server's rules lie, from the folder of `fileserver.conf`, in Puppet's packages and in Debian's."""
_SECTION: Final = re.compile(r"\[([-\w]+)\]\s*(#.*)?")
_SETTING: Final = re.compile(r"(\w+)\s+([^#]+)(#.*)?")
_PLACEHOLDER: Final = re.compile(r"%(.)")


@dataclass
class Mount:
    """A section of the file."""

    name: str
    path: str = ""
    rules: list[Rule] = field(default_factory=list)
    auth_conf: Path | None = None
    """Puppet Server's file of rules, if one of them is about this mount."""

    @property
    def is_open(self) -> bool:
        """Whether its rules leave out no node."""
        return all(rule == Rule(True, "*") for rule in self.rules)

    @property
    def is_withheld(self) -> bool:
        """Puppet Server restricts it by rules that muster doesn't apply, and it has none of its own in their place."""
        return self.auth_conf is not None and self.is_open

    @property
    def parts(self) -> tuple[str, str]:
        """The folder that is the same for every node, and the rest of the path, which starts with a placeholder."""
        for found in _PLACEHOLDER.finditer(self.path):
            if found[1] in "Hhd":
                cut = self.path.rindex("/", 0, found.start()) + 1
                return _expanded(self.path[:cut], {}), self.path[cut:]
        return _expanded(self.path, {}), ""

    def own_part(self, node: str) -> str:
        """The rest of the path for a node. Raises `Forbidden` for one that may not read the mount."""
        if self.is_withheld:
            raise Forbidden(f"The mount {self.name} needs `allow` lines in place of Puppet Server's auth.conf")
        if not admits(self.rules, node):
            raise Forbidden(f"fileserver.conf does not allow {node} to read the mount {self.name}")
        host, dot, domain = node.partition(".")
        values = {"H": node, "h": host, "d": domain if dot else node}
        for letter in _PLACEHOLDER.findall(self.path):
            if values.get(letter) in ("", ".", "..") or "/" in values.get(letter, ""):
                raise Forbidden(f"The name {node} gives no folder for %{letter} in the mount {self.name}")
        return _expanded(self.parts[1], values)


@dataclass(frozen=True)
class FileServerConf:
    """The mounts by name, and a note on each line that has no effect."""

    mounts: dict[str, Mount] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_conf(path: Path) -> FileServerConf:
    """Raises `Refused` for a file that can't be read, or that has a line which Puppet would not take."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise Refused(f"{path} is larger than 1 MiB")
    conf = _parse(content.decode("utf-8-sig", errors="replace"), str(path))
    for place in AUTH_CONFS:
        _mark_restricted(conf, Path(os.path.normpath(path.parent / place)))
    return conf


def _parse(text: str, origin: str) -> FileServerConf:
    sections: dict[str, Mount] = {}
    notes = []
    mount = None
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        place = f"{origin}:{number}"
        if section := _SECTION.fullmatch(line):
            if section[1] in sections:
                raise Refused(f"{place}: the mount {section[1]} is defined twice")
            mount = sections[section[1]] = Mount(section[1])
            continue
        setting = _SETTING.fullmatch(line)
        if setting is None or setting[2].startswith("=") or setting[1] not in ("path", "allow", "deny"):
            raise Refused(f"{place}: expected [MOUNT], `path FOLDER`, `allow NAME` or `deny NAME`, with no `=`")
        if mount is None:
            raise Refused(f"{place}: `{setting[1]}` must come after a line with [MOUNT]")
        notes += _apply(mount, setting[1], setting[2].strip(), place)
    mounts = {name: mount for name, mount in sections.items() if name not in BUILT_IN}
    for mount in mounts.values():
        if not mount.path:
            raise Refused(f"{origin}: the mount {mount.name} has no path")
    return FileServerConf(mounts, notes)


def _apply(mount: Mount, word: str, value: str, place: str) -> list[str]:
    """Returns notes on what has no effect."""
    if mount.name in BUILT_IN:
        is_default = (word, value) == ("allow", "*")
        return [] if is_default else [f"{place}: `{word}` has no effect on the built-in mount {mount.name}"]
    if word == "path":
        if not value.startswith("/") or "\0" in value:
            raise Refused(f"{place}: the path of the mount {mount.name} must be absolute")
        mount.path = value
        return []
    notes = []
    for pattern in [value] if value.startswith("/") else filter(None, map(str.strip, value.split(","))):
        if is_address(pattern):
            notes.append(f"{place}: the address {pattern} has no effect, since a node is known by its name alone")
            continue
        try:
            mount.rules.append(Rule(word == "allow", pattern))
        except (ValueError, re.error) as error:
            raise Refused(f"{place}: cannot {word} {pattern[:100]!r}: {error}") from None
    return notes


def _mark_restricted(conf: FileServerConf, auth_conf: Path) -> None:
    try:
        lines = auth_conf.read_text(errors="replace").splitlines()
    except OSError:
        return
    paths = [line for line in lines if "file" in line and re.match(r"[^#/]*\bpath\b", line)]
    for mount in conf.mounts.values():
        if any(re.search(rf"file\S*[/(|]{re.escape(mount.name)}(?![-\w])", line) for line in paths):
            mount.auth_conf = auth_conf


def _expanded(path: str, values: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: "%" if found[1] == "%" else values.get(found[1], found[0]), path)
