"""Tells which release of a module defines a type, so that a native type stands in only for code that it knows.

Agents get a module's `lib` folder without its metadata, and a fork may keep its version number. So a release is known
by a digest of the Ruby files that make up the type, without their comments and indentation.
"""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

from muster_agent.bridge.modules import module_defining
from muster_agent.types.known_releases import MODULE_TYPES
from muster_agent.types.native import NEWEST, Release


class UnknownRelease(NamedTuple):
    """A module whose code for a type is that of no release that the native type was checked against."""

    folder: str
    digest: str


def release_defining(type_name: str, modules: Mapping[str, str]) -> Release | UnknownRelease:
    """The earliest release with the same code. Where no module defines the type, it behaves as the newest."""
    known = MODULE_TYPES.get(type_name)
    folder = known and module_defining(type_name, modules)
    if not known or not folder:
        return NEWEST
    digest = code_digest(folder, known.files)
    if digest not in known.releases:
        return UnknownRelease(folder, digest)
    return tuple(map(int, known.releases[digest].split(".")))


def code_digest(module: str, files: tuple[str, ...]) -> str:
    digest = hashlib.sha256()
    for name in files:
        try:
            with open(f"{module}/lib/puppet/{name}.rb", "rb") as file:
                lines = [line.strip() for line in file]
        except FileNotFoundError:
            lines = []
        digest.update(b"\n".join(line for line in lines if line and not line.startswith(b"#")) + b"\0")
    return digest.hexdigest()[:16]
