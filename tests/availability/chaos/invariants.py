"""What must hold once the faults have stopped. Each check yields its breaches."""

from collections import Counter

import psycopg


def query(stage, statement):
    with psycopg.connect(stage.database) as connection:
        return connection.execute(statement).fetchall()


def journal(stage):
    lines = (stage.fleet.folder / "nodes" / "journal").read_text().splitlines()
    return [(applier, owner, int(generation)) for applier, owner, generation in map(str.split, lines)]


def finished_runs(stage):
    """By the nodes' own logs."""
    logs = {node: stage.fleet.logged(node) for node in stage.nodes}
    return [(node, line) for node, lines in logs.items() for line in lines if line["event"] == "run_finished"]


def every_job_ends(stage, traffic):
    states = dict(query(stage, "SELECT id, state FROM jobs"))
    for job in sorted({*states, *traffic.jobs}):
        if states.get(job) in (None, "running"):
            yield f"job {job} is {states.get(job, 'gone')}"


def the_fleet_converges(stage, traffic):
    """By the agents' timers: no job is started for it."""
    known = {name: (status, version) for name, status, version in query(stage, "SELECT name,status,version FROM nodes")}
    for node in stage.nodes:
        path, (status, version) = stage.fleet.sandbox(node) / "generation", known[node]
        if not path.exists() or path.read_text() != str(traffic.generation):
            yield f"{node} has not applied generation {traffic.generation}"
        elif status == "failed" or traffic.generations.get(version) != traffic.generation:
            yield f"the orchestrator has {node} as {status}, at generation {traffic.generations.get(version)}"


def every_report_is_stored_once(stage, runs):
    stored = Counter(query(stage, "SELECT node, run FROM reports"))
    for node, line in runs:
        if (count := stored[node, line["run_id"]]) != 1:
            yield f"the run {line['run_id']} of {node} has {count} reports"
    counting = "SELECT (SELECT count(*) FROM reports), sum(unchanged + changed + drifted + failed) FROM activity"
    [(reports, counted)] = query(stage, counting)
    if reports != counted:
        yield f"{reports} reports were counted as {counted} runs"


def no_run_is_repeated(runs):
    applied = Counter((node, line["run_id"]) for node, line in runs if "total" in line)
    yield from (f"{node} applied the run {run} {count} times" for (node, run), count in applied.items() if count > 1)


def nodes_apply_their_own_current_catalogs(stage, traffic):
    newest = {}
    for applier, owner, generation in journal(stage):
        if applier != owner:
            yield f"{applier} applied the catalog of {owner}"
        if generation < newest.get(applier, 0):
            yield f"{applier} applied generation {generation} after {newest[applier]}"
        newest[applier] = generation
    served = """SELECT job, reports.node, version FROM job_nodes JOIN reports ON reports.id = job_nodes.report
                WHERE catalog IN ('compiled', 'cached')"""
    for job, node, version in query(stage, served):
        if (generation := traffic.generations.get(version, 0)) < traffic.jobs.get(job, 0):
            yield f"job {job} came after generation {traffic.jobs[job]}, and gave {node} generation {generation}"


def no_service_ends_by_itself(stage):
    yield from (f"{name} has ended" for name in stage.fleet.commands if not stage.fleet.processes.find(name))
