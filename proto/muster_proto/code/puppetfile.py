"""Finds the modules that a Puppetfile names and a snapshot lacks. The file is Ruby, and is scanned, never run."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Final

from muster_model.text import saved_text

_MODULE: Final = re.compile(r"""^[ \t]*mod[ \t(]*["'](?:[\w]+[-/])?(\w+)["']""", re.MULTILINE)
_COMMENT_BLOCK: Final = re.compile(r"^=begin.*?^=end", re.MULTILINE | re.DOTALL)
_INSIDE_A_MODULE: Final = frozenset({"manifests", "templates", "files", "lib", "spec", "functions", "types"})


def missing_modules(root: Path, paths: Iterable[str]) -> list[str]:
    """`paths` are the snapshot's files. A Puppetfile may put a module in any folder, so only its name is looked for."""
    puppetfile = root / "Puppetfile"
    if not puppetfile.is_file():
        return []
    text = _COMMENT_BLOCK.sub("", saved_text(puppetfile.read_bytes(), "replace"))
    present = set()
    for folder in {path.rpartition("/")[0] for path in paths}:
        for name in folder.split("/"):
            if name in _INSIDE_A_MODULE:
                break
            present.add(name)
    return sorted(set(_MODULE.findall(text)) - present)
