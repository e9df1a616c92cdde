"""Reads a folder of code, and the modules that it uses from elsewhere, as a snapshot."""

import glob
import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Final

from muster_model.snapshot import EXTRAS_FILE, IGNORE_FILE, Entry, Extras, SnapshotIndex
from muster_proto.errors import Refused

MAX_FILE_BYTES: Final = 256 * 2**20
MAX_FILES: Final = 200_000
MAX_DEPTH: Final = 64
BATCH_BYTES: Final = 8 * 2**20
LEFT_OUT: Final = frozenset({".git", ".hg", ".svn", ".r10k-deploy.json"})
BUNDLED_FOLDER: Final = ".modules"
NOT_ON_DISK: Final = ("/dev", "/proc", "/run", "/sys")
_PATH_SETTING: Final = re.compile(r"^([ \t]*(modulepath|manifest)[ \t]*=[ \t]*)(.*?)[ \t\r]*$", re.MULTILINE)

_Inodes = tuple[tuple[int, int], ...]


def is_environment(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("environment.conf", "manifests", "modules"))


class Folder:
    """A folder of code, read as a snapshot.

    Links are followed. With `confined`, for code that is not the caller's own, none is followed out of it.
    """

    def __init__(
        self,
        root: Path,
        environment: str,
        modulepath: Sequence[Path] = (),
        *,
        confined: bool = False,
        ignore: Sequence[str] = (),
    ) -> None:
        """`ignore` is added to the snapshot's list of files that validation passes over."""
        if not root.is_dir():
            raise Refused(f"{root} is not a folder")
        if not is_environment(root):
            raise Refused(f"{root} has no environment.conf, manifests or modules, so it is not an environment")
        self._root = root.resolve()
        self._own = [self._root, *(folder.resolve() for folder in modulepath)]
        self._confined = confined
        self._links: dict[str, str] = {}
        self._empty_folders: set[str] = set()
        self._files: dict[str, Entry] = {}
        self._places: dict[str, Path | bytes] = {}
        self._bundled = 0
        self._visits = 0
        try:
            self._add(self._root, "", ())
            for folder in modulepath:
                if not folder.is_dir():
                    raise Refused(f"{folder}, in the module path, is not a folder")
            base = tuple(self._bundle(folder) for folder in modulepath)
            self._bundle_configured(environment)
            if ignore:
                self._add_to_ignore_file(ignore)
        except OSError as error:
            raise Refused(f"Cannot read {error.filename}: {error.strerror}") from None
        extras = Extras(self._links, frozenset(self._empty_folders))
        if extras:
            self._write(EXTRAS_FILE, extras.encode())
        self.index = SnapshotIndex(self._files, base, extras)

    def batches(self, digests: Iterable[str]) -> Iterator[dict[str, bytes]]:
        """The content of these files, a few megabytes at a time."""
        batch: dict[str, bytes] = {}
        size = 0
        for digest in digests:
            place = self._places[digest]
            try:
                content = place if isinstance(place, bytes) else place.read_bytes()
            except OSError as error:
                raise Refused(f"Cannot read {error.filename}: {error.strerror}") from None
            if hashlib.sha256(content).hexdigest() != digest:
                raise Refused(f"{place!s} changed while it was being read. Try again.")
            if batch and size + len(content) > BATCH_BYTES:
                yield batch
                batch = {}
                size = 0
            batch[digest] = content
            size += len(content) + 100
        if batch:
            yield batch

    def _add(self, place: Path, path: str, above: _Inodes) -> bool:
        """Whether a file or a folder is at that path in the snapshot afterwards."""
        self._visits += 1
        if self._visits > 2 * MAX_FILES or len(self._files) >= MAX_FILES or len(above) > MAX_DEPTH:
            raise Refused(f"A snapshot holds at most {MAX_FILES:,} files, {MAX_DEPTH} folders deep; passed at {place}")
        if not path.isprintable():
            raise Refused(f"The name of {str(place)!r} is not printable UTF-8")
        if not place.is_symlink():
            return self._add_content(place, path, above)
        target = os.readlink(place)
        if not target.isprintable():
            raise Refused(f"The target of the link {str(place)!r} is not printable UTF-8")
        # Only an agent can tell a link from what it leads to, and it sees no more than the modules' files.
        served = "files" in path.split("/")[2:]
        if served:
            self._links[path] = target
        if not os.path.exists(place):
            return False
        if served and not self._is_own(place):
            return self._add_foreign(place, path, above)
        return self._add_content(place, path, above)

    def _add_foreign(self, link: Path, path: str, above: _Inodes) -> bool:
        """A served link that leaves the code is often meant for the nodes, so it stays even if its target can't."""
        target = link.resolve()
        if self._confined or self._root.is_relative_to(target) or any(map(target.is_relative_to, NOT_ON_DISK)):
            return False
        before = dict(self._files), dict(self._links), set(self._empty_folders), self._visits
        try:
            return self._add_content(link, path, above)
        except (OSError, Refused):
            self._files, self._links, self._empty_folders, self._visits = before
            return False

    def _add_content(self, place: Path, path: str, above: _Inodes) -> bool:
        if self._confined and not self._is_own(place):
            raise Refused(f"{path} leads outside the repository and its module path")
        found = place.stat()
        if stat.S_ISREG(found.st_mode):
            if found.st_size > MAX_FILE_BYTES:
                raise Refused(f"{place} is larger than {MAX_FILE_BYTES // 2**20} MiB")
            with place.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            self._files[path] = Entry(digest, found.st_size, bool(found.st_mode & 0o111))
            self._places[digest] = place
            return True
        inode = (found.st_dev, found.st_ino)
        # A module's test fixtures often link back to the module itself.
        if not stat.S_ISDIR(found.st_mode) or inode in above:
            return False
        names = sorted(set(os.listdir(place)) - LEFT_OUT - (set() if path else {BUNDLED_FOLDER, EXTRAS_FILE}))
        # A local fleet's folder holds its keys, and may well lie within the code.
        if path and "operator.toml" in names and "orchestrator.toml" in names:
            return False
        added = [self._add(place / name, f"{path}/{name}" if path else name, (*above, inode)) for name in names]
        if path and not any(added):
            self._empty_folders.add(path)
        return True

    def _is_own(self, place: Path) -> bool:
        return any(map(place.resolve().is_relative_to, self._own))

    def _write(self, path: str, content: bytes) -> None:
        digest = hashlib.sha256(content).hexdigest()
        self._files[path] = Entry(digest, len(content))
        self._places[digest] = content

    def _add_to_ignore_file(self, patterns: Sequence[str]) -> None:
        listed = (self._root / IGNORE_FILE).read_bytes() if IGNORE_FILE in self._files else b""
        self._write(IGNORE_FILE, b"\n".join([listed, *map(os.fsencode, patterns), b""]))

    def _bundle(self, place: Path) -> str:
        path = f"{BUNDLED_FOLDER}/{self._bundled}" + (f"/{place.name}" if place.is_file() else "")
        self._bundled += 1
        self._add(place, path, ())
        return path

    def _bundle_configured(self, environment: str) -> None:
        """Brings in what environment.conf names outside the folder, and points the snapshot's copy of it there."""
        if "environment.conf" not in self._files:
            return

        def moved(entry: str) -> list[str]:
            named = entry.replace("$environment", environment)
            place = Path(os.path.normpath(self._root / named))
            if not entry or "$basemodulepath" in entry:
                return [entry]
            if place.is_relative_to(self._root):
                return [str(place.relative_to(self._root)) if os.path.isabs(named) or ".." in named else entry]
            return [self._bundle(self._root / found) for found in sorted(glob.glob(named, root_dir=self._root))]

        def rewritten(setting: re.Match[str]) -> str:
            entries = setting[3].strip("\"'").split(":")
            bundled = [path for entry in entries for path in moved(entry)]
            if setting[2] == "manifest" and not bundled:
                raise Refused(f"The manifest of environment.conf, {setting[3]}, does not exist")
            return setting[0] if bundled == entries else setting[1] + ":".join(bundled)

        text = (self._root / "environment.conf").read_bytes().decode("utf-8-sig", errors="replace")
        if (changed := _PATH_SETTING.sub(rewritten, text)) != text:
            self._write("environment.conf", changed.encode())
