"""Report processors on a real fleet, with both kinds of agent."""

import getpass
import json

import pytest

from tests.support.fleet import eventually, running_fleet, scrape
from tests.support.gateway import GATEWAY_NAMES, resource_status, running_gateway
from tests.support.repos import RECORDING_PROCESSOR, recorded_reports, write_files

NODE = "node1.example.com"
CODE = {
    "environment.conf": "modulepath = site:modules",
    "manifests/site.pp": "include web",
    "site/web/manifests/init.pp": """
        class web {
          $password = Sensitive('hunter2-hunter2')
          notify { 'hello': tag => 'greeting' }
          file { "${facts['sandbox']}/secret": content => $password }
        }
        """,
    "site/web/lib/puppet/reports/record.rb": RECORDING_PROCESSOR,
    "modules/web/lib/puppet/reports/record.rb": "raise 'This module is shadowed by the one in site'",
    "modules/bad/lib/puppet/reports/hang.rb": "Puppet::Reports.register_report(:hang) { def process = sleep }",
    "modules/bad/lib/puppet/reports/fail.rb": "Puppet::Reports.register_report(:fail) { def process = raise('no') }",
    "modules/bad/lib/puppet/reports/late.rb": f"""
        raise 'Not configured' unless File.exist?(File.join(Puppet[:confdir], 'late.yaml'))
        {RECORDING_PROCESSOR.replace("record", "late")}
        """,
}


@pytest.fixture(scope="module")
def confdir(tmp_path_factory):
    return tmp_path_factory.mktemp("confdir")


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory, confdir):
    processors = {"user": getpass.getuser(), "timeout_seconds": 3600, "settings": {"confdir": str(confdir)}}
    settings = {"reports": ["hang", "fail", "record", "late", "puppetdb"], "report_processors": processors}
    code = write_files(tmp_path_factory.mktemp("code"), CODE)
    with running_fleet(
        broker, tmp_path_factory.mktemp("fleet"), code, orchestrator=GATEWAY_NAMES | settings
    ) as running:
        running.run(NODE)
        yield running


def metric(fleet, series):
    return scrape(f"http://127.0.0.1:{fleet.ports['operator_port']}/metrics", f"muster_report_processor_{series}")


def test_a_processor_sees_the_report_of_musters_agent_while_others_hang_and_fail(fleet, confdir):
    report = eventually(lambda: recorded_reports(confdir, NODE))[0]
    assert (report["status"], report["report_format"]) == ("changed", 12)
    assert report["resource_statuses"]["Notify[hello]"]["containment_path"] == ["Stage[main]", "Web", "Notify[hello]"]
    (line,) = [log for log in report["logs"] if log["message"] == "hello"]
    assert line["source"] == "/Stage[main]/Web/Notify[hello]"
    assert {"notice", "web", "greeting"} <= set(line["tags"])
    assert "hunter2" not in json.dumps(report)

    eventually(lambda: metric(fleet, 'failures_total{processor="fail",reason="error"}'))
    assert metric(fleet, 'backlog{processor="hang"}') >= 1
    failures = [each for each in fleet.logged("orchestrator") if each["event"] == "report_processor_failed"]
    assert {"fail", "late"} >= {each["processor"] for each in failures} >= {"fail"}


def test_a_processor_sees_the_report_of_puppets_agent_without_its_secrets(fleet, confdir):
    with running_gateway(fleet) as gateway:
        node = gateway.enrol("stock")
        catalog = node.catalog(sandbox="/nowhere").raise_for_status().json()
        status = resource_status("Notify[hello]", {"property": "message", "desired_value": "hunter2-hunter2"})
        logs = [{"level": "notice", "source": "/Stage[main]/Web/Notify[hello]/message", "message": "hunter2-hunter2"}]
        node.report(catalog, status, logs=logs).raise_for_status()
    (report,) = eventually(lambda: recorded_reports(confdir, "stock"))
    assert (report["puppet_version"], report["transaction_uuid"]) == ("7.23.0", node.transaction)
    assert report["resource_statuses"]["Notify[hello]"]["events"][0]["redacted"]
    assert "greeting" in report["logs"][0]["tags"]
    assert "hunter2" not in json.dumps(report)


@pytest.mark.slow
def test_waiting_reports_outlast_a_killed_orchestrator(fleet, confdir):
    eventually(lambda: metric(fleet, 'failures_total{processor="late",reason="start"}'))
    fleet.kill("orchestrator")
    (confdir / "late.yaml").touch()
    fleet.add_orchestrator()
    assert eventually(lambda: recorded_reports(confdir, NODE, "late"))[0]["status"] == "changed"
