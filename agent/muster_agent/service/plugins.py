"""The node's copies of its environment's plugins: a folder for each set, named by its digest."""

import hashlib
import shutil
from collections.abc import Collection
from pathlib import Path

from muster_model.snapshot import check_digest, check_path
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.messages import PluginFile, Plugins
from muster_proto.runtime.storage import write_file


class PluginStore:
    """The sets of plugins that the node holds, and the way to fetch another."""

    def __init__(self, folder: Path, client: OrchestratorClient) -> None:
        self._folder = folder
        self._client = client
        folder.mkdir(0o700, exist_ok=True)

    def folder(self, digest: str) -> Path | None:
        """A folder of modules, or None for the empty set and for one that is not here."""
        return self._folder / digest if digest and (self._folder / digest).is_dir() else None

    def newest(self) -> str:
        sets = [each for each in self._folder.iterdir() if not each.name.startswith(".")]
        return max(sets, key=lambda each: each.stat().st_mtime).name if sets else ""

    def install(self, plugins: Plugins) -> None:
        """Fetches only what the newest set lacks. A set appears whole, or not at all."""
        if not plugins.digest or self.folder(check_digest(plugins.digest)):
            return
        draft, older = self._folder / ".draft", self.folder(self.newest())
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        lacking: dict[str, list[PluginFile]] = {}
        for file in plugins.files:
            path = check_path(file.path)
            held = _content(older / path) if older else None
            if held is not None and hashlib.sha256(held).hexdigest() == file.digest:
                _write(draft, file, held)
            else:
                lacking.setdefault(file.digest, []).append(file)
        for digest, content in self._client.blobs(list(lacking), {file.digest: file.grant for file in plugins.files}):
            for file in lacking[digest]:
                _write(draft, file, content)
        draft.rename(self._folder / plugins.digest)

    def keep_only(self, digests: Collection[str]) -> None:
        for each in list(self._folder.iterdir()):
            if each.name not in digests:
                shutil.rmtree(each.rename(self._folder / f".old{each.name}"[:80]), ignore_errors=True)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _write(folder: Path, file: PluginFile, content: bytes) -> None:
    (folder / file.path).parent.mkdir(parents=True, exist_ok=True)
    write_file(folder / file.path, content, 0o700 if file.executable else 0o600)
