"""Remembers where runs have put secrets, so that the run that takes one out does not show it.

Only the places are kept, a resource's parameter or a file, each as a salted digest of its name. A place is forgotten
when a run has replaced what was there, and not when its resource leaves the catalog: the secret is still on the node.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from typing import Final

from muster_agent.errors import RunRefusedError
from muster_agent.machine.system import System
from muster_agent.resource import Change, Resource

VERSION: Final = 1
_WRITTEN: Final = ("content", "source", "line", "value")
"""The parameters that end up in a resource's file."""


class FormerSecrets:
    """The places on this node that hold a secret, or may still."""

    def __init__(self, vardir: str) -> None:
        self._path = os.path.join(vardir, "secret-places.json")
        self._salt = os.urandom(16)
        self._places: set[str] = set()
        self.problem: str | None = None
        try:
            self._load()
        except FileNotFoundError:
            pass
        except (OSError, ValueError, LookupError, TypeError):
            self.problem = f"{self._path} is damaged, so this run shows no file's content"
        self._stored = set(self._places)

    def _load(self) -> None:
        with open(self._path, "rb") as file:
            stored = json.load(file)
        if stored["version"] > VERSION:
            raise RunRefusedError(f"{self._path} was written by a later release of muster")
        self._salt, self._places = bytes.fromhex(stored["salt"])[:16], set(map(str, stored["places"]))

    def note(self, resource: Resource) -> None:
        """Remembers the parameters that are secret in this run, and the file that they go to."""
        self._places.update(self._digest(resource.ref, name) for name in resource.sensitive)
        if not resource.sensitive.isdisjoint(_WRITTEN):
            self._places.update(self._files(resource))

    def among(self, resource: Resource, changes: Iterable[Change], is_new: bool) -> frozenset[str]:
        """The properties whose old value may be a secret. `is_new` says that no earlier run knew this title."""
        replacing = (change.property for change in changes if change.previous not in (None, "absent"))
        found = {name for name in replacing if self._digest(resource.ref, name) in self._places}
        if self.problem or not self._places.isdisjoint(self._files(resource)):
            # A setting that earlier runs have managed without a secret is not the file's secret part.
            found.add("content" if resource.type == "file" or not is_new else "value")
        return frozenset(found)

    def forget(self, resource: Resource, performed: Iterable[Change]) -> None:
        """Forgets the places whose old value these changes have replaced."""
        for change in performed:
            self._places.discard(self._digest(resource.ref, change.property))
            if resource.type == "file" and change.property in ("content", "ensure"):
                self._places -= {*self._files(resource), *(self._digest(resource.ref, name) for name in _WRITTEN)}

    def save(self, system: System) -> None:
        if self._places != self._stored or self.problem:
            stored = {"version": VERSION, "salt": self._salt.hex(), "places": sorted(self._places)}
            system.write(self._path, json.dumps(stored, separators=(",", ":")), mode=0o600)
            self._stored = set(self._places)

    def _files(self, resource: Resource) -> list[str]:
        path = resource.parameters.get("path", resource.title if resource.type == "file" else None)
        return [self._digest(os.path.realpath(path))] if type(path) is str and "\0" not in path else []

    def _digest(self, *names: str) -> str:
        text = "\0".join(names).encode(errors="surrogatepass")
        return hashlib.blake2b(text, key=self._salt, digest_size=12).hexdigest()
