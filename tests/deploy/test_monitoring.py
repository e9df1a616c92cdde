"""A real Prometheus, with the configuration in deploy/, scrapes a real fleet."""

import json
import math
import re
import shutil
import subprocess

import httpx
import pytest
import yaml

from muster.local.launch import example_code
from muster.local.processes import Processes, free_ports
from tests.support.chroot import PROJECT
from tests.support.fleet import eventually, running_fleet

PROMETHEUS = PROJECT / "deploy/prometheus"
DASHBOARDS = sorted((PROJECT / "deploy/grafana/dashboards").glob("*.json"))
METRIC = re.compile(r"(?<![:\w])muster_\w+(?![:\w])")


def promtool(*arguments, text=None):
    done = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True, cwd=PROMETHEUS)
    assert done.returncode == 0, done.stdout + done.stderr


def rules(name):
    return [rule for group in yaml.safe_load((PROMETHEUS / name).read_text())["groups"] for rule in group["rules"]]


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    with running_fleet(broker, folder, example_code(), workers=2, agents=0) as fleet:
        fleet.agent_port = free_ports(["agent"])["agent"]
        fleet.add_agent("node1.example.com", metrics_listen=f"127.0.0.1:{fleet.agent_port}")
        fleet.wait_for_workers_to_be_listed()
        yield fleet


@pytest.fixture(scope="module")
def query(fleet, tmp_path_factory):
    """The shipped configuration, but for the address, the scheme and the intervals."""
    folder = shutil.copytree(PROMETHEUS, tmp_path_factory.mktemp("prometheus"), dirs_exist_ok=True)
    config = folder / "prometheus.yml"
    address = f"127.0.0.1:{fleet.ports['operator_port']}"
    config.write_text(config.read_text().replace("muster:8144", address).replace("https", "http").replace("15s", "2s"))
    (folder / "muster").mkdir()
    shutil.copy(fleet.context.ca_file, folder / "muster")
    (folder / "muster/token").write_text(fleet.muster("tokens", "create", "prometheus").stdout)
    promtool("check", "config", config)
    listen, processes = f"127.0.0.1:{free_ports(['web'])['web']}", Processes(folder)
    options = [f"--config.file={config}", f"--web.listen-address={listen}", f"--storage.tsdb.path={folder}/data"]
    processes.start("prometheus", "prometheus", ["prometheus", *options])
    web = httpx.Client(base_url=f"http://{listen}/api/v1", trust_env=False, timeout=60)

    def numbers(expression):
        answer = web.get("/query", params={"query": expression}).raise_for_status().json()
        return [value for row in answer["data"]["result"] if math.isfinite(value := float(row["value"][1]))]

    try:
        processes.wait_until("prometheus", lambda: "Server is ready" in processes.log("prometheus").read_text())
        # A rate needs a scrape from before the work.
        eventually(lambda: numbers("count(up == 1) == 3"))
        fleet.run()
        (fleet.sandbox("node1.example.com") / "etc/motd").write_text("by hand")
        fleet.run()
        yield numbers
    finally:
        web.close()
        processes.stop("prometheus")


@pytest.fixture(scope="module")
def expositions(fleet, query):
    urls = [*fleet.get("/status")["metrics"], f"http://127.0.0.1:{fleet.agent_port}/metrics"]
    assert len(urls) == 4
    return [httpx.get(url, trust_env=False, timeout=60).raise_for_status().text for url in urls]


def served_names(expositions):
    names = set(re.findall(r"^# TYPE (muster_\w+)", "".join(expositions), re.MULTILINE))
    return {name for name in names if not name.endswith("_created")}


def test_the_alerts_pass_their_tests():
    promtool("check", "rules", "muster-recording.yml", "muster-alerts.yml")
    promtool("test", "rules", "muster-alerts.test.yml")


def test_each_alert_is_seen_firing_and_quiet_and_is_documented():
    tests = yaml.safe_load((PROMETHEUS / "muster-alerts.test.yml").read_text())["tests"]
    seen = {(case["alertname"], bool(case["exp_alerts"])) for test in tests for case in test["alert_rule_test"]}
    alerts = {rule["alert"] for rule in rules("muster-alerts.yml")}
    assert seen == {(alert, firing) for alert in alerts for firing in (True, False)}
    assert set(re.findall(r"`(Muster\w+)`", (PROJECT / "docs/metrics.md").read_text())) == alerts


def test_prometheus_finds_the_workers_and_counts_what_the_fleet_did(query):
    assert query('count(up{job="muster-worker", worker=~"worker[12]"})') == [2]
    eventually(lambda: query("muster_drifted_resources_total") == [1])
    eventually(lambda: query('sum(muster_catalog_requests_total{result="compiled"})') == [1])
    eventually(lambda: query('sum(muster_catalog_requests_total{result="unchanged"})') == [1])
    eventually(lambda: query("fleet:muster_nodes_on_current_code:ratio") == [1])
    eventually(lambda: not query('ALERTS{severity!="info"}'))


@pytest.mark.parametrize("path", DASHBOARDS, ids=lambda path: path.stem)
def test_each_query_of_a_dashboard_returns_data(query, path):
    panels = json.loads(path.read_text())["panels"]
    waiting = {target["expr"].replace("$__rate_interval", "10m") for panel in panels for target in panel["targets"]}
    assert len(waiting) >= len(panels) - 2

    def all_answered():
        waiting.difference_update([expression for expression in waiting if query(expression)])
        return not waiting

    try:
        eventually(all_answered, 60)
    finally:
        assert not waiting


def test_promtool_accepts_the_metrics_of_each_service(expositions):
    for text in expositions:
        promtool("check", "metrics", text=text)


def test_rules_read_only_metrics_that_are_served(expositions):
    recorded = rules("muster-recording.yml")
    expressions = " ".join(rule["expr"] for rule in recorded + rules("muster-alerts.yml"))
    assert {name.removesuffix("_bucket") for name in METRIC.findall(expressions)} <= served_names(expositions)
    assert set(re.findall(r"\w+:muster_\w+:\w+", expressions)) <= {rule["record"] for rule in recorded}


def test_each_metric_is_documented(expositions):
    assert served_names(expositions) <= set(METRIC.findall((PROJECT / "docs/metrics.md").read_text()))
