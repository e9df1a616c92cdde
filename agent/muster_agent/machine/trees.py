"""Lists what lies below a folder."""

import os
from collections.abc import Iterator, Sequence

from muster_model.globs import matches_any


def walk(top: str, depth: int | None = None, ignore: Sequence[str] = (), follow: bool = False) -> Iterator[str]:
    """Paths relative to `top`, down to `depth` levels. Links lead nowhere unless `follow`, and never in a circle."""
    pending: list[tuple[str, int, frozenset[tuple[int, int]]]] = []
    if follow or not os.path.islink(top):
        pending.append(("", 1, frozenset()))
    while pending:
        prefix, level, above = pending.pop()
        if depth is not None and level > depth:
            continue
        folder = os.path.join(top, prefix)
        try:
            found = os.stat(folder)
            with os.scandir(folder) as listing:
                entries = [(entry.name, entry.is_dir(follow_symlinks=follow)) for entry in listing]
        except (FileNotFoundError, NotADirectoryError):
            continue
        if (identity := (found.st_dev, found.st_ino)) in above:
            continue
        for name, is_folder in entries:
            if not (ignore and matches_any(ignore, name)):
                yield prefix + name
                if is_folder:
                    pending.append((f"{prefix}{name}/", level + 1, above | {identity}))
