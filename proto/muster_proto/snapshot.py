"""A snapshot's manifest: the files of one version of an environment, by digest."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Final, NamedTuple

import orjson

from muster_proto.errors import Refused

FORMAT: Final = 1
DIGEST: Final = re.compile(r"[0-9a-f]{64}")


class Entry(NamedTuple):
    digest: str
    size: int
    executable: bool = False


def check_digest(digest: str) -> str:
    if not DIGEST.fullmatch(digest):
        raise Refused(f"{digest[:80]!r} is not a SHA-256 digest")
    return digest


def check_path(path: str) -> str:
    if "\0" in path or not {"", ".", ".."}.isdisjoint(path.split("/")):
        raise Refused(f"{path[:200]!r} is not a plain relative path")
    return path


def _check_paths(paths: Collection[str]) -> None:
    """One search of them all tells whether there is a bad one to name."""
    joined = f"/{'/'.join(paths)}/"
    if any(fault in joined for fault in ("\0", "//", "/./", "/../")):
        for path in paths:
            check_path(path)


@dataclass(frozen=True)
class Manifest:
    """It holds regular files alone: whoever makes one follows links."""

    files: Mapping[str, Entry]
    basemodulepath: tuple[str, ...] = ()
    """The folders in it that hold modules from outside the environment."""

    def encode(self) -> bytes:
        return self._encoded

    @cached_property
    def _encoded(self) -> bytes:
        files = {path: tuple(entry) for path, entry in self.files.items()}
        document = {"format": FORMAT, "basemodulepath": self.basemodulepath, "files": files}
        return orjson.dumps(document, option=orjson.OPT_SORT_KEYS)

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(self.encode()).hexdigest()

    @classmethod
    def decode(cls, content: bytes) -> "Manifest":
        try:
            document = orjson.loads(content)
            if document["format"] > FORMAT:
                raise Refused(f"The snapshot has format {document['format']}, from a newer muster")
            rows = document["files"]
            _check_paths(rows)
            files = {
                path: Entry(check_digest(digest), int(size), bool(executable))
                for path, (digest, size, executable) in rows.items()
            }
            return cls(files, tuple(map(check_path, document["basemodulepath"])))
        except (ValueError, TypeError, KeyError, AttributeError):
            raise Refused("The snapshot's manifest is malformed") from None


def changed_reads(old: Manifest, new: Manifest) -> set[tuple[str, str]]:
    """The file reads, as a read set names them, that two versions answer differently.

    A change of `basemodulepath` is not among them: it touches every catalog.
    """
    before, after = old.files, new.files
    added_or_removed = before.keys() ^ after.keys()
    changed = {("file", path) for path, entry in before.items() if after.get(path, entry).digest != entry.digest}
    if old.version != new.version:
        changed.add(("root", "."))
    if not added_or_removed:
        return changed
    for path in added_or_removed:
        changed.add(("file", path))
        steps = path.split("/")
        for place in range(len(steps) - 1):
            changed.add(("holders", "/".join((*(steps[:place] or ["."]), "*", *steps[place + 1 :]))))
    old_listings, new_listings = _listings(old), _listings(new)
    changed |= {("folder", path) for path in old_listings.keys() ^ new_listings.keys()}
    for path in old_listings.keys() | new_listings.keys():
        if old_listings.get(path) != new_listings.get(path):
            changed.add(("listing", path))
    return changed


def _listings(manifest: Manifest) -> dict[str, set[str]]:
    listings: dict[str, set[str]] = {".": set()}
    for path in manifest.files:
        ending = ""
        while path:
            path, _, name = path.rpartition("/")
            listings.setdefault(path or ".", set()).add(name + ending)
            ending = "/"
    return listings
