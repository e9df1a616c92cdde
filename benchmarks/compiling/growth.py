"""How time and memory grow with ten times the resources, Hiera keys or facts."""

import json
import statistics
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

from muster_language.code.node import Node
from muster_language.code.tree import FolderTree
from muster_language.compiler import Compiler
from tests.support.catalogs import write_files

SMALL = 1000
ROUNDS = 15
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


def _warm(compiler: Compiler, folder: Path, kind: str, count: int) -> tuple[Callable[[], object], int]:
    """A compile that has run once, and the peak memory of that run."""
    files, facts = _case(kind, count)
    write_files(folder, files)
    compile = partial(compiler.environment(FolderTree(folder)).compile, Node("a", facts))
    tracemalloc.start()
    compile()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return compile, peak


def _seconds(compile: Callable[[], object], times: int) -> float:
    started = time.process_time()
    for _ in range(times):
        compile()
    return (time.process_time() - started) / times


def measure_growth(folder: Path) -> dict[str, tuple[float, float]]:
    """For each kind, how many times the time and the memory grew."""
    growth = {}
    for kind in ("resources", "Hiera keys", "facts"):
        with Compiler() as compiler:
            # The first pays for imports.
            _, small, large = (_warm(compiler, folder / f"{kind}{n}", kind, n) for n in (3, SMALL, SMALL * 10))
            # In turn and for equal times, so that a change in the machine's speed falls on both alike.
            ratios = [_seconds(large[0], 1) / _seconds(small[0], 10) for _ in range(ROUNDS)]
        growth[kind] = (statistics.median(ratios), large[1] / small[1])
    return growth
