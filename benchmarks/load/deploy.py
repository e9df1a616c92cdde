"""A deploy that changes every node: its survey, a canary, and then all the others at once."""

import time
from contextlib import closing

from benchmarks.load import workload
from benchmarks.load.crowd import run_on_demand, small_names
from benchmarks.load.rig import Rig, wait_for
from muster.operator.deploying import upload
from muster_proto.code.location import CodeLocation
from tests.support.repos import write_files

PACING = {"canary": 1, "wait": 300, "max_failures": 0}
"""The nodes get longer to answer than by default, since they all share one thread."""


def deploy_to_all(rig: Rig, size: int) -> None:
    with rig.measuring(f"Importing {size:,} nodes", size):
        agents = rig.import_all(small_names(size))
    with rig.measuring("Connecting them", size):
        rig.connect(agents)
    run_on_demand(rig, "A first on-demand run", PACING["wait"])
    wait_for("first catalogs", lambda: rig.scalar("SELECT count(*) FROM catalogs") >= size, 1)

    code = write_files(rig.fleet.folder / "code", workload.code(1))
    began, cpu = time.monotonic(), rig.cpu()
    with rig.measuring("A deploy, until it knows which nodes it touches", size), closing(rig.fleet.client()) as client:
        snapshot = upload(client, CodeLocation(str(code), "production"), [])
        deploy = client.post("/deploys", snapshot | {"run": PACING})
    with rig.measuring("Its rollout, to the last report", size):
        wait_for("the rollout", lambda: rig.job_state(deploy["job"]) != "running", 1)
    seconds, spent = time.monotonic() - began, (rig.cpu() - cpu).total()
    rig.show_holdings()

    changed = rig.scalar(f"SELECT count(*) FROM reports WHERE status = 'changed' AND version = '{deploy['version']}'")
    state = rig.fleet.get(f"/deploys/{deploy['id']}")["state"]
    rig.expect(state == "deployed", f"The deploy is {state}: {rig.fleet.get('/jobs/' + str(deploy['job']))['reason']}")
    rig.expect(changed == size, f"{changed:,} nodes reported the change")
    rig.expect(not rig.tally["disconnections"], "Connections were lost")
    rig.expect_no_errors()
    figure = f"{seconds:.0f} s, and {spent:.0f} s of CPU" + (", with errors" if rig.shortfalls else "")
    rig.figures[f"A deploy that changes {size:,} simulated nodes, to the last report"] = figure
