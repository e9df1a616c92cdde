"""Bad code, dying workers and a missing orchestrator."""

import psutil
import pytest

from muster.errors import CommandError
from muster_proto.amqp import topology
from muster_proto.pki.credentials import Credentials
from tests.support.fleet import eventually
from tests.support.members import Caller

NODE = "node1.example.com"
MARK = 'file { "${root}/mark": content => "made" }'


def waiting(fleet, queue):
    credentials = Credentials.load(fleet.context.settings.state_dir / "identity")
    with fleet.context.settings.broker.channel(credentials) as channel:
        return channel.queue_declare(queue, passive=True).method.message_count


def gate(folder):
    """Code that notes which process is compiling it, then waits for the file `go`."""
    script = (
        f"echo $PPID > {folder}/pid.new; mv {folder}/pid.new {folder}/pid; until [ -e {folder}/go ]; do sleep 0.1; done"
    )
    return f"$unused = generate('/bin/sh', '-c', '{script}')"


def start_job(fleet):
    return fleet.post("/jobs", {"target": NODE})["id"]


def job_result(fleet, number):
    eventually(lambda: fleet.get(f"/jobs/{number}")["state"] != "running")
    return fleet.get(f"/jobs/{number}/nodes")["items"][0]


def test_a_syntax_error_is_refused_at_deploy_with_its_file_and_line(deploy):
    with pytest.raises(CommandError, match=r"manifests/site\.pp:3"):
        deploy(f"{MARK}\nfile {{ 'x' ensure }}")


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ("include nothing::here", ["manifests/site.pp:3", "nothing::here"]),
        (
            "notify { 'a': require => Notify['b'] }\nnotify { 'b': require => Notify['a'] }",
            ["cycle", "Notify[a]", "Notify[b]", "manifests/site.pp:3"],
        ),
    ],
    ids=["unknown class", "cycle"],
)
def test_code_that_cannot_be_applied_says_where_and_changes_nothing(small_fleet, deploy, code, wanted):
    deploy('file { "${root}/old": content => "old" }')
    small_fleet.run()
    (small_fleet.sandbox(NODE) / "old").unlink()
    deploy(f"{MARK}\n{code}")
    node = small_fleet.run(status=1)[NODE]
    assert node["status"] == "failed"
    assert all(part in node["error"] for part in wanted), node["error"]
    assert not list(small_fleet.sandbox(NODE).iterdir())


def test_a_worker_killed_in_the_middle_of_a_compile_costs_a_delay_and_not_the_run(small_fleet, deploy, tmp_path):
    deploy(f'{gate(tmp_path)}\nfile {{ "${{root}}/survived": content => "yes" }}')
    job = start_job(small_fleet)
    eventually((tmp_path / "pid").exists)
    compiling = psutil.Process(int((tmp_path / "pid").read_text()))
    small_fleet.processes.find("worker1").kill()
    eventually(lambda: not compiling.is_running() or compiling.status() == psutil.STATUS_ZOMBIE)
    (tmp_path / "go").touch()
    small_fleet.add_worker("worker1")
    assert job_result(small_fleet, job)["status"] == "changed"
    assert (small_fleet.sandbox(NODE) / "survived").exists()


def test_a_worker_told_to_stop_finishes_its_compile_first(small_fleet, deploy, tmp_path):
    deploy(f'{gate(tmp_path)}\nfile {{ "${{root}}/drained": content => "yes" }}')
    job = start_job(small_fleet)
    eventually((tmp_path / "pid").exists)
    small_fleet.processes.find("worker1").terminate()
    eventually(lambda: any(line["event"] == "worker_draining" for line in small_fleet.logged("worker1")))
    (tmp_path / "go").touch()
    assert job_result(small_fleet, job)["status"] == "changed"
    eventually(lambda: not small_fleet.processes.find("worker1"))
    assert waiting(small_fleet, topology.ON_DEMAND.key) == 0
    small_fleet.add_worker("worker1")


def test_an_agent_asks_again_on_a_new_connection_since_its_answer_may_be_lost(broker, small_fleet, deploy):
    deploy('file { "${root}/asked": content => "twice" }')
    small_fleet.kill("worker1")
    job = start_job(small_fleet)
    orchestrator = Caller(small_fleet, Credentials.load(small_fleet.context.settings.state_dir / "identity"))
    eventually(lambda: orchestrator.take(topology.ON_DEMAND.key))
    broker.admin.delete(f"/users/{NODE}").raise_for_status()
    broker.admit(small_fleet.context.settings.broker, Credentials.load(small_fleet.agent_folder(NODE) / "identity"))
    small_fleet.add_worker("worker1")
    assert job_result(small_fleet, job)["status"] == "changed"


def test_a_request_that_kills_every_compile_goes_to_dead_letters_and_its_node_is_told(small_fleet, deploy):
    deploy("$unused = generate('/bin/sh', '-c', 'kill -9 $PPID')")
    assert "given up after 4 tries" in small_fleet.run(status=1)[NODE]["error"]
    assert eventually(lambda: waiting(small_fleet, topology.DEAD_LETTERS.key)) == 1


def test_nodes_converge_without_the_orchestrator_and_their_reports_wait_for_it(small_fleet, deploy):
    deploy(MARK)
    small_fleet.run()
    mark, reports = small_fleet.sandbox(NODE) / "mark", len(small_fleet.get("/reports")["items"])
    small_fleet.kill("orchestrator", "worker1", NODE)
    mark.unlink()
    small_fleet.add_worker("worker1")
    small_fleet.add_agent(NODE, run_at_start=True, splay=0)
    eventually(lambda: waiting(small_fleet, topology.REPORTS.key))
    assert mark.exists()
    assert small_fleet.worker_metric('muster_catalog_requests_total{result="unchanged"}') == 1
    small_fleet.add_orchestrator()
    eventually(lambda: len(small_fleet.get("/reports")["items"]) == reports + 1)


def test_with_no_answer_a_node_applies_its_last_good_catalog_and_says_so(small_fleet, deploy):
    deploy(MARK)
    small_fleet.run()
    deploy('file { "${root}/preview": content => "only a noop saw this" }')
    small_fleet.run(NODE, "--noop")
    small_fleet.stop("worker1", NODE)
    (small_fleet.sandbox(NODE) / "mark").unlink()
    small_fleet.add_agent(NODE, catalog_seconds=1)
    node = small_fleet.run(status=1)[NODE]
    assert "No worker answered" in node["error"]
    assert (small_fleet.sandbox(NODE) / "mark").exists()
    assert not (small_fleet.sandbox(NODE) / "preview").exists()
