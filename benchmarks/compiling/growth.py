"""How time and memory grow with ten times the resources, Hiera keys or facts."""

import json
import time
import tracemalloc
from pathlib import Path

from muster_language.code.tree import FolderTree
from muster_language.compiler import Compiler
from muster_language.node import Node
from tests.support.catalogs import write_files

SMALL = 1000
ROUNDS = 7
RESOURCES = """
define app {
  file { "/srv/${title}": content => "name = ${title}", require => Package['base'], tag => 'app' }
  ~> service { $title: }
}
package { 'base': }
File <| tag == 'app' |> { mode => '0640' }
(COUNT / 3).each |$n| { app { "app${n}": } }
"""


def _case(kind: str, count: int) -> tuple[dict[str, str], dict]:
    table = {f"key{number}": {"number": number, "words": ["a", "b"]} for number in range(count)}
    if kind == "resources":
        return {"manifests/site.pp": RESOURCES.replace("COUNT", str(count))}, {}
    read = 'lookup("key${n}")' if kind == "Hiera keys" else '$facts["key${n}"]'
    files = {"manifests/site.pp": f"notify {{ 'all': message => {count}.map |$n| {{ {read} }} }}"}
    if kind == "facts":
        return files, table
    return files | {"hiera.yaml": "version: 5", "data/common.yaml": json.dumps(table)}, {}


def _cost(folder: Path, kind: str, count: int) -> tuple[float, int]:
    """The least CPU time of a warm compile, and the peak memory of the first."""
    files, facts = _case(kind, count)
    write_files(folder, files)
    with Compiler() as compiler:
        environment, node, seconds = compiler.environment(FolderTree(folder)), Node("a", facts), []
        tracemalloc.start()
        environment.compile(node)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        for _ in range(ROUNDS):
            started = time.process_time()
            environment.compile(node)
            seconds.append(time.process_time() - started)
    return min(seconds), peak


def measure_growth(folder: Path) -> dict[str, tuple[float, float]]:
    """For each kind, how many times the time and the memory grew."""
    growth = {}
    for kind in ("resources", "Hiera keys", "facts"):
        # The first pays for imports.
        _, small, large = (_cost(folder / f"{kind}{count}", kind, count) for count in (3, SMALL, SMALL * 10))
        growth[kind] = (large[0] / small[0], large[1] / small[1])
    return growth
