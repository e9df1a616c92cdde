"""What serving files costs the orchestrator: many small ones to a real agent, and a large one to many nodes at once."""

import hashlib
import os
import time
from concurrent.futures import ThreadPoolExecutor, wait

from benchmarks.compiling.usage import private_mb
from benchmarks.load.enrolment import admit_all
from benchmarks.load.rig import Rig, wait_for
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.fleet.membership import Membership
from muster_proto.wire.envelope import EnvelopeCodec
from muster_proto.wire.sealing import Grants
from tests.support.repos import write_files

NODE = "real.example.com"
SMALL_FILES = 1000
LARGE_MB = 50
FETCHING = 20
SITE = 'file { "${facts[sandbox]}/NAME": source => "puppet:///SOURCE", recurse => true }'
RESTING_SECONDS = 10
WANTED_MS = 1
WANTED_MB = 100


def serve_files(rig: Rig) -> None:
    rig.fleet.add_agent(NODE)
    tree = {f"tree/{number % 10}/{number}": f"{number}\n" * 100 for number in range(SMALL_FILES)}
    write_files(rig.fleet.folder / "mount", tree)
    write_files(rig.fleet.folder / "code/modules/m/files", tree)
    _copy_tree(rig, "module", "modules/m/tree")
    _copy_tree(rig, "mount", "mount/tree")
    _fetch_large_file(rig)


def _copy_tree(rig: Rig, name: str, source: str) -> None:
    """The whole run is charged to the files: its job, its catalog and its report too. What is spent at rest is not."""
    site = SITE.replace("NAME", name).replace("SOURCE", source)
    rig.fleet.deploy(write_files(rig.fleet.folder / "code", {"manifests/site.pp": site}))
    at_rest = _cpu_at_rest(rig)
    began, before = time.monotonic(), _serving_cpu(rig)
    with rig.measuring(f"A real agent copies {SMALL_FILES:,} small files from a {name}", SMALL_FILES):
        job = rig.fleet.post("/jobs", {"target": NODE})["id"]
        wait_for("the run", lambda: rig.job_state(job) != "running", 1)
    spent = _serving_cpu(rig) - before - at_rest * (time.monotonic() - began)
    each = 1000 * spent / SMALL_FILES
    print(f"  At rest, the orchestrator and PostgreSQL use {1000 * at_rest:.0f} ms a second")
    copied = sum(path.is_file() for path in (rig.fleet.sandbox(NODE) / name).rglob("*"))
    rig.expect(copied == SMALL_FILES, f"{copied} files were copied")
    rig.expect(each <= WANTED_MS, f"A small file costs more than {WANTED_MS} ms")
    rig.figures[f"CPU for a small file of a recursive source in a {name}"] = f"{each:.2f} ms"


def _serving_cpu(rig: Rig) -> float:
    spent = rig.cpu()
    return spent["orchestrator"] + spent["PostgreSQL"]


def _cpu_at_rest(rig: Rig) -> float:
    """In seconds a second."""
    began, before = time.monotonic(), _serving_cpu(rig)
    time.sleep(RESTING_SECONDS)
    return (_serving_cpu(rig) - before) / (time.monotonic() - began)


def _fetch_large_file(rig: Rig) -> None:
    content = os.urandom(LARGE_MB * 2**20)
    digest = hashlib.sha256(content).hexdigest()
    (rig.fleet.folder / "code/modules/m/files/large").write_bytes(content)
    context, orchestrator = rig.fleet.context, [rig.fleet.processes.find("orchestrator")]
    members = admit_all(context, [f"fetching-{number}" for number in range(FETCHING)], on_broker=True)

    def fetch(member: Membership) -> int:
        url = f"https://127.0.0.1:{rig.fleet.ports['port']}"
        client = OrchestratorClient([url], EnvelopeCodec(member.credentials), member.orchestrator_key)
        grant = Grants(context.authority.pool_secret).grant(member.credentials.identity.name, digest)
        return sum(len(chunk) for _, chunks in client.stream_blobs([digest], {digest: grant}) for chunk in chunks)

    at_rest = peak = private_mb(orchestrator)
    rig.fleet.deploy(rig.fleet.folder / "code")
    with rig.measuring(f"{FETCHING} nodes fetch {LARGE_MB} MB", FETCHING), ThreadPoolExecutor(FETCHING) as threads:
        fetches = [threads.submit(fetch, member) for member in members]
        while wait(fetches, 0.02).not_done:
            peak = max(peak, private_mb(orchestrator))
    print(f"  The orchestrator's private memory rose from {at_rest:.0f} MB to {peak:.0f}")
    rig.expect(all(each.result() == len(content) for each in fetches), "A file was cut short")
    rig.expect(peak - at_rest <= WANTED_MB, f"The fetches took more than {WANTED_MB} MB")
    rig.figures[f"Extra memory while {FETCHING} nodes fetch {LARGE_MB} MB"] = f"{peak - at_rest:.0f} MB"
