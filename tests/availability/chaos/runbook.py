"""Kills a worker, an orchestrator and an agent in the middle of a runbook, which must end with no step run twice.

The runbook has a step for each victim, which waits at a gate. The victim is killed while its step is there.
"""

from collections import Counter
from contextlib import closing, suppress

from muster.operator.client import Unreachable
from tests.support.fleet import eventually
from tests.support.repos import write_files

ENVIRONMENT = "rehearsal"
VICTIMS = ("worker", "orchestrator", "agent")
RUNBOOK = """
plan chaos(TargetSpec $targets, String $folder, Array[String] $gates) {
  $began = Timestamp().strftime('%s%N')
  return $gates.map |$gate| {
    parallelize(get_targets($targets)) |$node| {
      run_command("echo before ${gate} ${node} ${began} >> ${folder}/log", $node)
      $wait = "until test -e ${folder}/${gate}; do sleep 0.1; done"
      $result = run_command("echo at ${gate} ${node} ${began} >> ${folder}/log; ${wait}", $node, _catch_errors => true)
      $result.first.error.then |$error| { $error.kind }
    }
  }
}
"""


def interrupt_a_runbook(fleet, nodes, folder, restart):
    """Gives the breaches. `restart(role, name)` starts what was killed. The agent to kill is the last of `nodes`."""
    write_files(folder, {"code/modules/chaos/plans/init.pp": RUNBOOK, "log": ""})
    fleet.deploy(folder / "code", ENVIRONMENT)
    parameters = {"folder": str(folder), "gates": VICTIMS}
    request = {"runbook": "chaos", "target": ",".join(nodes), "parameters": parameters, "environment": ENVIRONMENT}
    path = f"/runbook-runs/{fleet.post('/runbook-runs', request | {'wait': 300})['id']}"

    def lines():
        return (folder / "log").read_text().splitlines()

    def show():
        with suppress(Unreachable), closing(fleet.client()) as client:
            return client.get(path)
        return {"state": "running"}

    def has_ended():
        return show()["state"] != "running"

    for role in VICTIMS:
        eventually(lambda: sum(line.startswith(f"at {role}") for line in lines()) >= len(nodes) or has_ended(), 300)  # noqa: B023
        names = {"worker": fleet.processes.running("worker"), "orchestrator": ["orchestrator"], "agent": nodes[-1:]}[
            role
        ]
        fleet.kill(*names)
        (folder / role).touch()
        for name in names:
            restart(role, name)
    eventually(has_ended, 300)
    return _breaches(show(), fleet.get(f"{path}/result")["value"], lines(), nodes)


def _breaches(run, result, lines, nodes):
    counts = Counter(line.rpartition(" ")[0] for line in lines)
    steps = [f"{when} {gate} {node}" for when in ("before", "at") for gate in VICTIMS for node in nodes]
    breaches = [f"The runbook's step '{step}' ran {counts[step]} times" for step in steps if counts[step] != 1]
    if len({line.rpartition(" ")[2] for line in lines}) != 1:
        breaches.append("The runbook read the clock again when it was replayed")
    if run["turn"] < 2:
        breaches.append("No worker took the runbook over")
    unharmed = [None] * len(nodes)
    if result != [unharmed, unharmed, [*unharmed[1:], "muster/interrupted"]]:
        breaches.append(f"The runbook {run['state']} with {result}")
    return breaches
