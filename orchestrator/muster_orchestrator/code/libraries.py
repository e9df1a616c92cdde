"""Opens the tasks and scripts of deployed code, and has workers check what tasks are given."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any, Final

import msgspec
from cachetools import LRUCache

from muster_model.actions import Parameters
from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.tasks import TaskDefinition, TaskLibrary, read_word
from muster_orchestrator.bus.sender import Sender
from muster_orchestrator.context import AppContext
from muster_orchestrator.store.blobs import read_blob
from muster_orchestrator.store.deploys import deployed_version
from muster_proto.errors import NotFound, Refused
from muster_proto.messages import ParameterRequest

CACHED_LIBRARIES: Final = 8
METADATA_LIMIT: Final = 2**20


class Libraries:
    """The `TaskLibrary` of each environment. Any thread may call it, outside a transaction."""

    def __init__(self, context: AppContext, sender: Sender) -> None:
        self._context = context
        self._sender = sender
        self._cached: LRUCache[tuple[str, str], TaskLibrary] = LRUCache(CACHED_LIBRARIES)
        self._lock = threading.Lock()

    def live_version(self, environment: str) -> str:
        """Empty for the default environment before its first deploy, which then has just the built-in tasks."""
        with self._context.database.read() as connection:
            version = deployed_version(connection, environment)
        if version is None and environment != DEFAULT_ENVIRONMENT:
            raise NotFound(f"There is no environment {environment}")
        return version or ""

    def open(self, environment: str, version: str | None = None, folders: Sequence[str] | None = None) -> TaskLibrary:
        """`folders` are those of its modules. Without them, the first call for a version asks a worker."""
        version = self.live_version(environment) if version is None else version
        if not version:
            return TaskLibrary({}, {}, self._read)
        with self._lock:
            library = self._cached.get((environment, version))
        if library is None:
            with self._context.database.read() as connection:
                files = self._context.snapshots.require(connection, version).files
            folders = self._sender.module_folders(environment, version) if folders is None else folders
            modules = {folder.rpartition("/")[2]: folder for folder in reversed(folders)}
            digests = {path: entry.digest for path, entry in files.items()}
            library = TaskLibrary(modules, digests, lambda path: self._read(digests[path]))
            with self._lock:
                self._cached[environment, version] = library
        return library

    def check_parameters(
        self, environment: str, version: str, task: TaskDefinition, given: Mapping[str, Any], words: Mapping[str, str]
    ) -> Parameters:
        """The values with their defaults. `words` are values that were typed as text."""
        untyped = task.with_defaults({**given, **{name: read_word(word) for name, word in words.items()}})
        if not task.parameters:
            return untyped
        signature = TaskDefinition(task.name, parameters=task.parameters)
        try:
            question = ParameterRequest(
                environment=environment,
                version=version,
                task=msgspec.json.encode(signature),
                values=msgspec.json.encode(given),
                words=words,
            )
        except (ValueError, RecursionError):
            raise Refused("A parameter is not UTF-8 text, or is nested too deeply") from None
        return msgspec.json.decode(self._sender.check_parameters(question), type=Parameters)

    def _read(self, digest: str) -> bytes:
        with self._context.database.read() as connection:
            content = read_blob(connection, self._context.cipher, digest, METADATA_LIMIT)
        if content is None:
            raise Refused(f"its metadata is missing, or is past the limit of {METADATA_LIMIT:,} bytes")
        return content
