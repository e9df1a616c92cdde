"""Times muster and Puppet on the same nodes, and prints a table of their CPU."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.compiling import measures
from benchmarks.compiling.measures import Row
from benchmarks.compiling.modules import unpack_modules
from benchmarks.compiling.pool import running_pool
from benchmarks.compiling.puppet import running_puppet
from benchmarks.compiling.workload import HERE, Workload
from muster_proto.runtime.logs import configure_logging

MODULES = HERE.parents[1] / ".bench/modules"


def own_repo(folder: Path, options: argparse.Namespace) -> Iterator[Row]:
    scale = measures.QUICK if options.quick else measures.FULL
    unpack_modules(MODULES)
    original = Workload(HERE / "control-repo", (MODULES,))
    workload = original.copied_to(folder / "plain")
    with running_pool(folder, workload) as pool:
        with running_puppet(workload) as puppet:
            yield from measures.first_node(pool, puppet)
            yield from measures.first_of_each_role(pool, puppet)
            yield from measures.unseen_nodes("An unseen node of a known role", pool, puppet, scale)
            yield from measures.repeat_requests(pool, puppet, scale)
            yield from measures.facts_folder(folder, workload, puppet, scale)
            yield from measures.plan_and_memory(pool, puppet, scale.fleet)
            if options.more:
                yield from measures.deploys_and_workers(pool, scale)
                yield from measures.growth_and_commands(folder / "small")
            pool.replace_worker(sharing=False)
            plain = scale._replace(warming=scale.warming // 4, timed=scale.timed // 2)
            yield from measures.unseen_nodes("An unseen node, with sharing off", pool, puppet, plain)
        workload = original.copied_to(folder / "ruby", HERE / "ruby-backends")
        pool.deploy(workload)
        with running_puppet(workload) as puppet:
            puppet.seconds(len(measures.ROLES))
            yield from measures.unseen_nodes("An unseen node, with Hiera in Ruby", pool, puppet, scale)


def other_repo(folder: Path, options: argparse.Namespace) -> Iterator[Row]:
    modulepath = tuple(absolute(each) for each in options.modulepath.split(":") if each)
    workload = Workload(options.code, modulepath, options.hiera_config, options.facts_dir).copied_to(folder / "code")
    with running_pool(folder, workload) as pool:
        yield from measures.other_repo(pool, workload)


def absolute(text: str) -> Path:
    if not os.path.exists(text):
        raise SystemExit(f"There is no {text}")
    return Path(text).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer nodes, for rougher figures")
    parser.add_argument("--more", action="store_true", help="also time deploys, four workers, growth and commands")
    other = parser.add_argument_group("another control repo, in place of the benchmark's own")
    other.add_argument("--code", type=absolute, metavar="DIR")
    other.add_argument("--facts-dir", type=absolute, metavar="DIR", help="NAME.json for each node")
    other.add_argument("--modulepath", default="", metavar="A:B")
    other.add_argument("--hiera-config", type=absolute, metavar="FILE")
    options = parser.parse_args()
    if bool(options.code) != bool(options.facts_dir):
        parser.error("--code and --facts-dir go together")
    configure_logging("benchmark", "error")
    load = os.getloadavg()[0]
    print(Row("Measure", "muster", "Puppet", "Ratio"), Row(*["---"] * 4), sep="\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o755)  # Compiles run as another user.
        for row in (other_repo if options.code else own_repo)(Path(scratch), options):
            print(row, flush=True)
    print(f"\n{os.cpu_count()} processors; load {load:.1f} at the start and {os.getloadavg()[0]:.1f} at the end")


main()
