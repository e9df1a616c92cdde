"""Versions of the code on the worker's disk. Each is a folder of hard links, so a deploy stores only what changed."""

import hashlib
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

from muster_model.errors import Refused
from muster_model.snapshot import EXTRAS_FILE, Entry, SnapshotIndex

KEPT_UNUSED: Final = 4
CONFINED_MARK: Final = "confined"

Download = Callable[[Sequence[str]], Iterator[tuple[str, Iterator[bytes]]]]


class Folders:
    """The versions of the code that are laid out on a worker's disk.

    For one thread at a time. A folder's index is written last, so a folder that has one is whole.
    """

    def __init__(self, root: Path, download: Download) -> None:
        self._versions = root / "versions"
        self._blobs = root / "blobs"
        self._download = download
        for each in (root, self._versions, self._blobs):
            _make_folder(str(each))
        # A blob's name would confirm a guess at its content.
        self._blobs.chmod(0o700)
        self._verified_blobs: set[str] = set()
        self._unchecked_blobs = set(os.listdir(self._blobs))
        """What an earlier process left. Nothing here is synced to disk, so it is checked before it is used."""
        self._maybe_unused = set(self._unchecked_blobs)

    def path(self, version: str) -> Path:
        return self._versions / version

    def index(self, version: str) -> SnapshotIndex | None:
        try:
            index = read_index(self.path(version))
        except (FileNotFoundError, Refused):
            return None
        return index if index.version == version else None

    def may_convert(self, version: str) -> bool:
        return not (self.path(version) / CONFINED_MARK).exists()

    def is_whole(self, index: SnapshotIndex) -> bool:
        code = self.path(index.version) / "code"
        has_folders = all((code / path).is_dir() for path in index.extras.empty_folders)
        return has_folders and all(_holds(f"{code}/{path}", entry) for path, entry in index.files.items())

    def lay_out(self, index: SnapshotIndex) -> None:
        self._fetch(index.files.values())
        folder = self.path(index.version)
        shutil.rmtree(folder, ignore_errors=True)
        self._fill(folder, index.files, index)

    def convert(self, old: SnapshotIndex, new: SnapshotIndex) -> None:
        """Makes one version's folder into another's, which touches only the files that differ."""
        gone = {path: entry for path, entry in old.files.items() if new.files.get(path) != entry}
        added = {path: entry for path, entry in new.files.items() if path in gone or path not in old.files}
        self._fetch(added.values())
        folder = self.path(new.version)
        shutil.rmtree(folder, ignore_errors=True)
        (self.path(old.version) / "manifest.json").unlink()
        self.path(old.version).rename(folder)
        self._maybe_unused.update(map(_blob_name, gone.values()))
        for path in (*gone, *old.extras.empty_folders):
            remove = os.unlink if path in gone else os.rmdir
            remove(f"{folder}/code/{path}")
            with suppress(OSError):
                while path := path.rpartition("/")[0]:
                    os.rmdir(f"{folder}/code/{path}")
        self._fill(folder, added, new)

    def prune(self, kept: Collection[str]) -> None:
        """Removes the other versions but for the latest few, and the blobs that no version has."""
        unused = sorted((each for each in self._versions.iterdir() if each.name not in kept), key=os.path.getmtime)
        removed = unused[:-KEPT_UNUSED]
        for folder in removed:
            (folder / "manifest.json").unlink(missing_ok=True)
            shutil.rmtree(folder)
        candidates = os.listdir(self._blobs) if removed else self._maybe_unused
        for name in candidates:
            with suppress(FileNotFoundError):
                if (self._blobs / name).stat().st_nlink == 1:
                    self._verified_blobs.discard(name)
                    (self._blobs / name).unlink()
        self._maybe_unused.clear()

    def _fetch(self, entries: Iterable[Entry]) -> None:
        lacking: dict[str, set[Entry]] = {}
        for entry in entries:
            name = _blob_name(entry)
            if name in self._unchecked_blobs:
                if _holds(f"{self._blobs}/{name}", entry):
                    self._verified_blobs.add(name)
                else:
                    (self._blobs / name).unlink(missing_ok=True)
                self._unchecked_blobs.remove(name)
            if name not in self._verified_blobs:
                lacking.setdefault(entry.digest, set()).add(entry)
        for digest, chunks in self._download(list(lacking)):
            first, *twins = (f"{self._blobs}/{_blob_name(entry)}" for entry in lacking[digest])
            with open(first, "wb") as blob:
                blob.writelines(chunks)
            for twin in set(twins) - {first}:
                shutil.copyfile(first, twin)
            for entry in lacking[digest]:
                os.chmod(f"{self._blobs}/{_blob_name(entry)}", 0o555 if entry.executable else 0o444)
                self._verified_blobs.add(_blob_name(entry))

    def _fill(self, folder: Path, files: Mapping[str, Entry], index: SnapshotIndex) -> None:
        code = f"{folder}/code"
        blobs = str(self._blobs)
        _make_folder(code)
        for parent in {path.rpartition("/")[0] for path in files} | index.extras.empty_folders:
            _make_folder(f"{code}/{parent}".rstrip("/"))
        for path, entry in files.items():
            try:
                os.link(f"{blobs}/{_blob_name(entry)}", f"{code}/{path}")
            except FileExistsError:
                raise
            except OSError:
                # A file system allows a file only so many links, and some allow none.
                shutil.copy(f"{blobs}/{_blob_name(entry)}", f"{code}/{path}")
        (folder / "manifest.json").write_bytes(index.encode())
        (folder / "manifest.json").chmod(0o444)


def read_index(folder: Path) -> SnapshotIndex:
    """The index of the version that is laid out in a folder."""
    index = SnapshotIndex.decode((folder / "manifest.json").read_bytes())
    return index.with_extras(lambda digest: (folder / "code" / EXTRAS_FILE).read_bytes())


def keep_from_reuse(folder: Path) -> None:
    """A confined process's right to a folder follows it through a rename, so it must never become another version."""
    (folder / CONFINED_MARK).touch()


def _make_folder(path: str) -> None:
    """Readable by the compile user, whatever the umask."""
    try:
        os.mkdir(path)
    except FileExistsError:
        return
    except FileNotFoundError:
        _make_folder(os.path.dirname(path))
        os.mkdir(path)
    os.chmod(path, 0o755)


def _blob_name(entry: Entry) -> str:
    """Links share their mode, so executable content is stored apart."""
    return f"{entry.digest}.x" if entry.executable else entry.digest


def _holds(path: str, entry: Entry) -> bool:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == entry.digest
    except FileNotFoundError:
        return False
