"""The whole loop on the example control repo, with two workers and five agents."""

import shutil
from collections import Counter

import psutil
import pytest

from muster.local.launch import example_code
from tests.support.fleet import eventually, running_fleet, scrape

RESULTS = ("compiled", "cached", "unchanged", "failed")
DATABASE = "node3.example.com"


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    code = shutil.copytree(example_code(), tmp_path_factory.mktemp("code") / "repo")
    with (code / "manifests/site.pp").open("a") as site:
        site.write("""file { "${root}/colour": content => "${facts['colour']}" }\n""")
    with running_fleet(broker, tmp_path_factory.mktemp("fleet"), code, workers=2, agents=5) as fleet:
        fleet.code, fleet.first = code, measured_run(fleet)
        yield fleet


def measured_run(fleet, *arguments, **options):
    """Each node's result, and how far the workers' counters moved."""

    def counters():
        return Counter(
            {each: fleet.worker_metric(f'muster_catalog_requests_total{{result="{each}"}}') for each in RESULTS}
        )

    before = counters()
    nodes = fleet.run(*arguments, **options)
    return nodes, dict(counters() - before)


def recompiled(nodes):
    return {name for name, node in nodes.items() if not node["cached"]}


def test_the_first_run_changes_every_node(fleet):
    nodes, counted = fleet.first
    assert {name: node["status"] for name, node in nodes.items()} == dict.fromkeys(fleet.nodes, "changed")
    assert counted == {"compiled": 5}
    assert "worker_connections 4096;" in (fleet.sandbox(fleet.nodes[0]) / "etc/nginx/nginx.conf").read_text()
    assert "It works" in (fleet.sandbox(fleet.nodes[1]) / "srv/shop.example.com/index.html").read_text()


def test_the_second_run_is_unchanged_and_cached_and_the_metrics_agree(fleet):
    nodes, counted = measured_run(fleet)
    assert {(node["status"], node["cached"]) for node in nodes.values()} == {("unchanged", True)}
    assert counted == {"unchanged": 5}
    compiles = fleet.worker_metric('muster_catalog_requests_total{result="compiled"}')
    assert fleet.worker_metric("muster_compile_duration_seconds_count") == compiles
    url = fleet.get("/status")["metrics"][0]
    assert eventually(lambda: scrape(url, 'muster_nodes{status="unchanged"}') == 5)


def test_only_a_fact_that_the_code_reads_recompiles_its_node(fleet):
    fleet.set_facts(fleet.nodes[0], unread="new")
    fleet.set_facts(fleet.nodes[1], colour="red")
    nodes, counted = measured_run(fleet)
    assert recompiled(nodes) == {fleet.nodes[1]}
    assert counted == {"unchanged": 4, "compiled": 1}
    assert (fleet.sandbox(fleet.nodes[1]) / "colour").read_text() == "red"
    eventually(lambda: "the fact colour changed" in fleet.muster("why", fleet.nodes[1]).stdout)


def test_a_deploy_of_one_roles_template_recompiles_that_roles_nodes_alone(fleet):
    with (fleet.code / "site-modules/nginx/templates/nginx.conf.erb").open("a") as template:
        template.write("# new\n")
    fleet.deploy(fleet.code)
    nodes, counted = measured_run(fleet)
    assert recompiled(nodes) == set(fleet.nodes) - {DATABASE}
    assert counted == {"compiled": 4, "unchanged": 1}
    assert not any(node["drift"] for node in nodes.values())


def test_a_damaged_file_is_drift_and_is_repaired_from_the_cached_catalog(fleet):
    motd = fleet.sandbox(DATABASE) / "etc/motd"
    wanted = motd.read_text()
    motd.write_text("damage")
    assert fleet.run(DATABASE, "--noop")[DATABASE]["status"] == "unchanged"
    assert motd.read_text() == "damage"
    node = fleet.run(DATABASE)[DATABASE]
    assert (node["status"], node["cached"], node["drift"]) == ("changed", True, 1)
    assert motd.read_text() == wanted


def test_one_run_id_goes_from_the_trigger_to_the_report(fleet):
    run_id = fleet.first[0][DATABASE]["run"]
    lines = [line for name in ("orchestrator", "worker1", "worker2", DATABASE) for line in fleet.logged(name)]
    events = {line["event"] for line in lines if line.get("run_id") == run_id}
    assert events >= {"run_requested", "run_started", "catalog", "run_finished", "report_stored"}


def test_an_idle_agent_holds_under_60_mb_and_has_no_children(fleet):
    agent = psutil.Process(fleet.processes.find(DATABASE).pid)
    assert agent.memory_info().rss < 60 * 2**20
    assert not agent.children()


def test_a_new_worker_answers_unchanged_without_compiling(fleet):
    fleet.stop("worker1", "worker2")
    fleet.add_worker("worker3")
    nodes, counted = measured_run(fleet)
    assert not recompiled(nodes)
    assert counted == {"unchanged": 5}
    assert fleet.worker_metric("muster_compile_duration_seconds_count") == 0
