"""A control repo and the nodes to compile it for."""

import itertools
import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.compiling.machines import Facts, mixed_node

HERE = Path(__file__).parent

Node = tuple[str, Facts]


@dataclass(frozen=True)
class Workload:
    code: Path
    modulepath: tuple[Path, ...]
    hiera_config: Path | None = None
    facts_dir: Path | None = None
    """Without it, the nodes are made up, and never run out."""

    def nodes(self) -> Iterator[Node]:
        """Every other one of a folder's comes first, so that most of the rest have a role that is known by then."""
        if self.facts_dir is None:
            return map(mixed_node, itertools.count())
        paths = sorted(self.facts_dir.glob("*.json"))
        return ((path.stem, json.loads(path.read_bytes())) for path in paths[::2] + paths[1::2])

    def copied_to(self, folder: Path, *overlays: Path) -> "Workload":
        """Puppet takes an environment's name from its folder."""
        for source in (self.code, *overlays):
            shutil.copytree(source, folder / "production", True, shutil.ignore_patterns(".git"), dirs_exist_ok=True)
        return replace(self, code=folder / "production")


def write_facts(folder: Path, nodes: list[Node]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, facts in nodes:
        (folder / f"{name}.json").write_text(json.dumps(facts))
