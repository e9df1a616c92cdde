"""A control repo with a string in place of its site manifests."""

import hashlib
from collections.abc import Mapping
from typing import Final

from muster_language import Tree

_MANIFEST: Final = "<string>"


class ManifestTree:
    """A tree of code whose environment.conf names one manifest, which is held in memory."""

    is_snapshot = False

    def __init__(self, base: Tree, manifest: str) -> None:
        self.root = base.root
        self._base = base
        settings = (base.read("environment.conf") or b"") + f"\n[main]\nmanifest = {_MANIFEST}\n".encode()
        self._files = {"environment.conf": settings, _MANIFEST: manifest.encode()}

    def holds(self, path: str) -> bool:
        return self._base.holds(path)

    def digest(self, path: str) -> str | None:
        return hashlib.sha256(self._files[path]).hexdigest() if path in self._files else self._base.digest(path)

    def read(self, path: str) -> bytes | None:
        return self._files[path] if path in self._files else self._base.read(path)

    def listing(self, path: str) -> tuple[str, ...] | None:
        return self._base.listing(path)

    def is_folder(self, path: str) -> bool:
        return self._base.is_folder(path)

    def links(self, path: str) -> Mapping[str, str]:
        return self._base.links(path)
