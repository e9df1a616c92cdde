"""Finds a processor's code: built in, in a folder on this host, or in a module of one deployed environment."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from muster_model.puppet_version import DEFAULT_VERSION, RELEASES
from muster_model.snapshot import Entry, SnapshotIndex
from muster_orchestrator.confinement import is_confined
from muster_orchestrator.context import AppContext
from muster_orchestrator.store.blobs import read_blobs
from muster_orchestrator.store.database import chunks
from muster_orchestrator.store.deploys import deployed_version
from muster_proto.errors import NotFound, Refused

RUNTIME: Final = Path(__file__).with_name("ruby")
FILES_AT_ONCE: Final = 100

ModuleFolders = Callable[[str, str], Sequence[str]]
"""Given an environment and a version of it, the snapshot's folders that are modules, in the module path's order."""


@dataclass(frozen=True)
class Library:
    """The modules' code that a processor runs with. It is empty for one that is on this host."""

    libdirs: tuple[str, ...] = ()
    """Each module's `lib`, as a path in the snapshot."""
    files: Mapping[str, Entry] = field(default_factory=dict)
    puppet_release: str = RELEASES[DEFAULT_VERSION]

    @classmethod
    def of(cls, index: SnapshotIndex, modules: Sequence[str]) -> "Library":
        libdirs = tuple(f"{module}/lib" for module in modules)
        prefixes = tuple(f"{libdir}/" for libdir in libdirs)
        files = {path: entry for path, entry in index.files.items() if path.startswith(prefixes)}
        return cls(libdirs, files, RELEASES[index.puppet or DEFAULT_VERSION])


def processor_file(name: str) -> str:
    """Where it is, below a folder of libraries."""
    return f"puppet/reports/{name}.rb"


class LibraryFinder:
    """Gives one processor's present library.

    Only the version that the chosen environment has switched to is read. So a plan, a rollout that is still under way
    and another branch supply no code.
    """

    def __init__(self, context: AppContext, name: str, module_folders: ModuleFolders) -> None:
        self._context = context
        self._name = name
        self._module_folders = module_folders
        self._version: str | None = None
        self._library = Library()

    def current(self) -> Library:
        settings, file = self._context.settings.report_processors, processor_file(self._name)
        if any((libdir / file).is_file() for libdir in (RUNTIME / "lib", *settings.libdirs)):
            return Library()
        self._follow(settings.environment)
        if not any(f"{libdir}/{file}" in self._library.files for libdir in self._library.libdirs):
            raise NotFound(f"No module of {settings.environment} has lib/{file}, nor does report_processors.libdirs")
        return self._library

    def write(self, library: Library, folder: Path) -> None:
        for paths in chunks(library.files, FILES_AT_ONCE):
            with self._context.database.read() as connection:
                contents = read_blobs(connection, self._context.cipher, [library.files[path].digest for path in paths])
            for path in paths:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(contents[library.files[path].digest])

    def _follow(self, environment: str) -> None:
        with self._context.database.read() as connection:
            if is_confined(connection, environment):
                raise Refused(f"{environment} is confined, so its modules may supply no report processor")
            version = deployed_version(connection, environment)
            if version is None:
                raise NotFound(f"Nothing is deployed to {environment}, whose modules supply the report processors")
            if version == self._version:
                return
            index = self._context.snapshots.require(connection, version)
        self._library = Library.of(index, self._module_folders(environment, version))
        self._version = version
