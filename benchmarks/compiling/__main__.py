"""Runs the measurements and prints each beside its goal."""

import argparse
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.agent import MUSTER, timed
from benchmarks.compiling.growth import measure_growth
from benchmarks.compiling.pool import Pool, running_pool
from benchmarks.compiling.reference import Reference
from muster_proto.runtime.logs import configure_logging
from tests.support.catalogs import write_files

ROUNDS = 4


def measure_commands(folder: Path, reference: Reference) -> dict[str, float]:
    write_files(folder, {"manifests/site.pp": "notify { 'a': }", "facts.json": json.dumps(reference.node(0)[1])})
    commands = {"help_s": ["--help"], "compile_s": ["compile", f"--code={folder}", f"--facts={folder}/facts.json"]}
    return {name: statistics.median(timed([MUSTER, *words])[0] for _ in range(9)) for name, words in commands.items()}


def measure_in_turn(pool: Pool, reference: Reference) -> dict[str, float]:
    """A shared machine's speed drifts from minute to minute, so Puppet and muster take turns, and each gets a mean."""
    rounds = []
    for _ in range(ROUNDS):
        rounds.append({"ruby_ms": reference.time_puppet("--ruby")["cpu_ms"]} | pool.misses() | pool.hits())
        print({name: round(figure, 2) for name, figure in rounds[-1].items()}, file=sys.stderr, flush=True)
    return {name: statistics.mean(each[name] for each in rounds) for name in rounds[0]}


def report(ours: dict, growth: dict, server: dict | None) -> None:
    def row(measure: str, figure: str, goal: str) -> None:
        print(f"| {measure} | {figure} | {goal} |")

    def against_server(name: str, figure: float, unit: str) -> str:
        return f"; Puppet Server {server[name]:g} {unit}: {server[name] / figure:.0f} times" if server else ""

    puppet = min(ours["ruby_ms"], server["cpu_ms"]) if server else ours["ruby_ms"]
    miss, first, memory = (ours[name] for name in ("miss_ms", "first_catalog_s", "memory_mb"))
    one, four = ours["workers_1_ms"], ours["workers_4_ms"]
    row("Measure", "Result", "Goal")
    row("---", "---", "---")
    row("CPU a catalog, Puppet on Ruby", f"{ours['ruby_ms']:.0f} ms", "")
    if server:
        row("CPU a catalog, Puppet Server", f"{server['cpu_ms']} ms", "")
    row("CPU a catalog, node never seen", f"{miss:.0f} ms: {puppet / miss:.0f} times less", "15 times")
    for manner, hit in (("with requests waiting", ours["hit_ms"]), ("one at a time", ours["lone_hit_ms"])):
        row(f"CPU an `Unchanged`, {manner}", f"{hit:.2f} ms: {puppet / hit:.0f} times less", "500 times")
    row("Repeat requests that are hits", f"{ours['hit_share']:.1%}", "99%")
    row("Start to first catalog", f"{first:.1f} s" + against_server("first_catalog_s", first, "s"), "30 times")
    sizes = ", ".join(map(str, ours["memory_mb_by_fifth"]))
    row(
        f"Memory over {ours['catalogs']:,} catalogs",
        f"{sizes} MB" + against_server("rss_mb", memory, "MB"),
        "4 times, and level",
    )
    after = ours["after_deploy_ms"]
    row("First catalog after a deploy", f"{after:.0f} ms: {after / miss:.1f} warm compiles", "5")
    row("Validating that deploy, on one worker", f"{ours['validation_ms']:.0f} ms", "")
    rates = f"{ours['workers_4_per_s']:.0f} against {ours['workers_1_per_s']:.0f} catalogs a second"
    row("CPU a catalog, 4 workers against 1", f"{four / one:.2f} times; {rates}", "1.15")
    for kind, (seconds, size) in growth.items():
        row(f"10 times the {kind}", f"{seconds:.1f} times the time, {size:.1f} the memory", "12")
    row("`muster --help`", f"{ours['help_s']:.2f} s", "0.15 s")
    row("`muster compile` of one resource", f"{ours['compile_s']:.2f} s", "0.4 s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conformance", type=Path, help="the folder with `peer` and the control repo `fleet`")
    parser.add_argument("--server", action="store_true", help="time Puppet Server too, which takes 20 minutes")
    parser.add_argument("--catalogs", type=int, default=5000, help="how many the memory is watched over")
    options = parser.parse_args()
    configure_logging("benchmark", "error")
    reference, ours, load = Reference(options.conformance.resolve()), {}, os.getloadavg()[0]
    server = reference.time_puppet() if options.server else None
    print(f"Puppet Server: {server}", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        folder.chmod(0o755)  # Compiles run as another user.
        ours |= measure_commands(folder / "one", reference)
        growth = measure_growth(folder)
        with running_pool(folder, reference) as pool:
            ours |= pool.first_catalog()
            ours |= measure_in_turn(pool, reference)
            ours |= pool.deploys() | pool.four_workers()
            print(f"So far: {ours}\n", file=sys.stderr, flush=True)
            ours |= pool.memory(options.catalogs)
    report(ours, growth, server)
    print(f"\n{os.cpu_count()} processors; load {load:.1f} at the start and {os.getloadavg()[0]:.1f} at the end")


main()
