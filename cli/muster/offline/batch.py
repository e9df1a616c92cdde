"""Compiles every node of a folder of facts, in several processes."""

import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from muster.offline.facts_file import facts_files
from muster.options.code import Code
from muster.options.fleet import OfflineFleet
from muster.options.node import NodeChoice
from muster_language import Compiled, PuppetError, Sharing
from muster_model.sharing import CHECK_EVERY, Method

Handler = Callable[[str, Compiled], list[PuppetError] | None]
"""Takes a node's name and what was compiled for it, and may give faults. It must be picklable."""
_NODES_WORTH_A_PROCESS = 20
_MISMATCH = "Sharing gave %s another %s than a plain compile. Use --no-sharing, and please report this"


class NodeResult(NamedTuple):
    """The errors of one node's compile, and what its code logged."""

    node: str
    errors: list[str]
    messages: list[tuple[str, str]]


def compile_folder(
    code: Code,
    fleet: OfflineFleet,
    folder: str,
    template: NodeChoice,
    handle: Handler,
    jobs: int | None,
    share: bool = False,
) -> list[NodeResult]:
    """The outcomes in the order of the nodes' names. One node's failure does not stop the others."""
    nodes = [replace(template, name=name, facts_file=path) for name, path in facts_files(folder).items()]
    # Each process pays once for parsing the code, which takes as long as many warm compiles.
    worthwhile = min(_processors(), 1 + len(nodes) // _NODES_WORTH_A_PROCESS)
    jobs = min(jobs or worthwhile, len(nodes))
    # Neighbours by name are the likeliest to share work, so each process takes a run of them.
    work = partial(_compile_part, code, fleet, handle, share)
    if jobs == 1:
        return work(nodes)
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    try:
        with ProcessPoolExecutor(jobs) as pool:
            parts = [nodes[len(nodes) * number // jobs : len(nodes) * (number + 1) // jobs] for number in range(jobs)]
            return sorted(result for results in pool.map(work, parts) for result in results)
    except BrokenProcessPool:
        raise PuppetError("A compiling process was killed, perhaps for lack of memory", hint="Lower --jobs.") from None


def _processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _compile_part(
    code: Code, fleet: OfflineFleet, handle: Handler, share: bool, nodes: list[NodeChoice]
) -> list[NodeResult]:
    outcomes = []
    inventory = fleet.inventory()
    sharing = Sharing(CHECK_EVERY) if share else None
    with code.open(sharing) as environment, redirect_stdout(sys.stderr):
        for node in nodes:
            name = str(node.name)
            try:
                compiled = environment.compile(fleet.classified(node.load()), inventory)
                errors = handle(name, compiled) or []
                outcomes.append(NodeResult(name, list(map(str, errors)), list(compiled.messages)))
            except PuppetError as error:
                outcomes.append(NodeResult(name, [str(error)], []))
            if sharing and sharing.method is Method.MISMATCHED:
                outcomes[-1].messages.append(("warning", _MISMATCH % (name, sharing.reason)))
    return outcomes


def grouped_errors(outcomes: list[NodeResult]) -> dict[str, list[str]]:
    """The nodes that have each error, so that a fault in shared code is told once."""
    nodes: dict[str, list[str]] = {}
    for outcome in outcomes:
        for error in outcome.errors:
            nodes.setdefault(error, []).append(outcome.node)
    return nodes


def error_report(error: str, nodes: list[str]) -> str:
    more = f" and {len(nodes) - 10} more" if len(nodes) > 10 else ""
    return f"For {', '.join(nodes[:10])}{more}:\n{error}\n"
