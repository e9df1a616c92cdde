"""Real Ruby processes, fed from a real store."""

import getpass
import json
import os
import subprocess
import tempfile
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import pytest
from prometheus_client import CollectorRegistry
from structlog.testing import capture_logs

from muster_orchestrator.confinement import store_patterns
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.processors.backlog import backlog_sizes, lease, queue_reports
from muster_orchestrator.processors.runner import ProcessorMetrics, ProcessorRunner
from muster_orchestrator.retention import DAY, apply_retention
from muster_orchestrator.settings import ReportProcessors
from tests.support.ledger import changed, resource

on_sqlite = pytest.mark.parametrize("context", ["sqlite"], indirect=True)
FILE = "modules/m/lib/puppet/reports/probe.rb"


def processor(body):
    return f"require 'puppet'\nPuppet::Reports.register_report(:probe) do\ndesc 'A test'\ndef process\n{body}\nend\nend"


class Replica:
    """One runner, and what it counted and logged."""

    def __init__(self, ledger, name, **settings):
        own = ReportProcessors(**{"user": getpass.getuser(), "retry_seconds": 0, **settings})
        context = replace(ledger.context, settings=replace(ledger.context.settings, report_processors=own))
        self.ledger, self.name, self.registry, self.logs = ledger, name, CollectorRegistry(), []
        metrics = ProcessorMetrics(self.registry, (name,))
        self.runner = ProcessorRunner(context, name, lambda *_: ["modules/helper", "modules/m"], metrics)

    def queue(self, node="web", *arguments, **fields):
        self.ledger.write(queue_reports, [self.name], [self.ledger.report(node, *arguments, **fields).report])

    def run(self):
        """What the processor said meanwhile."""
        with capture_logs() as logs:
            self.runner.run(threading.Event())
        self.logs += logs
        return [each["message"] for each in logs if each["event"] == "report_processor_log"]

    def count(self, name, **labels):
        return self.registry.get_sample_value(
            f"muster_report_processor_{name}_total", {"processor": self.name, **labels}
        )

    @property
    def errors(self):
        return [each["error"] for each in self.logs if each["event"] == "report_processor_failed"]

    @property
    def waiting(self):
        return self.ledger.read(backlog_sizes, [self.name])[self.name]


@pytest.fixture
def replica(ledger):
    made = []

    def make(body=None, name="probe", **settings):
        if body:
            ledger.deploy({FILE: processor(body)})
        made.append(Replica(ledger, name, **settings))
        return made[-1]

    ledger.enrol("web", "db")
    yield make
    for each in made:
        each.runner.close()


@on_sqlite
def test_a_processor_has_the_report_its_settings_and_other_modules_ruby(ledger, replica, tmp_path):
    (tmp_path / "probe.yaml").write_text(":channel: ops")
    body = """
        require 'puppet/util'
        require 'puppet_x/greeting'
        config = YAML.load_file(File.join(File.dirname(Puppet.settings[:config]), 'probe.yaml'))
        resource = resource_statuses.fetch('File[/a]')
        Puppet.notice([
          GREETING, config[:channel], host, status, environment, exit_status, time.class, metrics['changes']['total'],
          raw_summary['resources']['out_of_sync'], resource.changed?, resource.tagged?('Audited'),
          resource.events.first.property, logs.last.level.inspect, to_data_hash['resource_statuses'].keys,
          summary[/^Changes:\\n.*/], Puppet.version, $LOADED_FEATURES.grep(%r{vendor_ruby/puppet})
        ].to_json)
        """
    ledger.deploy({FILE: processor(body), "modules/helper/lib/puppet_x/greeting.rb": "GREETING = 'h\u00e9'"})
    ledger.compile("web", [resource("File", "/a") | {"tags": ["file", "audited"]}])
    one = replica(settings={"confdir": str(tmp_path)})
    one.queue("web", "changed", [changed("File[/a]")])
    assert [json.loads(said) for said in one.run()] == [
        [
            *("h\u00e9", "ops", "web", "changed", "production", 2, "Time", 1, 1, True, True, "content", ":notice"),
            *(["File[/a]"], "Changes:\n            Total: 1", "7.23.0", []),
        ]
    ]
    assert (one.waiting, one.count("reports")) == (0, 1)


@on_sqlite
@pytest.mark.parametrize(
    ("fault", "reason", "words"),
    [
        ("raise 'on purpose'", "error", "puppet/reports/probe.rb:5: RuntimeError: on purpose"),
        ("Puppet::Node.indirection", "error", "uninitialized constant Puppet::Node"),
        ("exit 2", "error", "SystemExit"),
        ("'x' * 2**31", "error", "NoMemoryError"),
        ("exit! 3", "crash", "status 3"),
        ("sleep", "timeout", "more than 4 seconds"),
    ],
)
def test_a_fault_is_counted_and_logged_and_spares_the_next_report(replica, fault, reason, words):
    one = replica(f"({fault}) if host == 'web'\nPuppet.info(host)", attempts=1, timeout_seconds=4)
    one.queue("web")
    one.queue("db")
    assert one.run() == ["db"]
    assert [words in error for error in one.errors] == [True]
    assert (one.count("failures", reason=reason), one.count("abandoned"), one.waiting) == (1, 1, 0)


def test_a_report_is_tried_again_until_its_attempts_are_spent(replica):
    one = replica("$calls = ($calls || 0) + 1\nraise 'not yet' if $calls < 3 || host == 'db'\nPuppet.info(host)")
    one.queue("web")
    assert one.run() == ["web"]
    one.queue("db")
    assert (one.run(), one.count("failures", reason="error"), one.count("abandoned")) == ([], 5, 1)


@on_sqlite
def test_a_flood_of_output_is_cut_short(replica):
    one = replica("5000.times { Puppet.err('x' * 10_000); puts 'x' * 10_000; warn 'x' }")
    one.queue()
    said = one.run()
    assert (len(said), len(said[0]), said[-1]) == (1001, 2000, "4000 more lines are left out")


@on_sqlite
@pytest.mark.parametrize(
    ("files", "words"),
    [
        (None, "Nothing is deployed to production"),
        ({"spec/lib/puppet/reports/probe.rb": processor("")}, "No module of production has lib/puppet/reports/probe"),
        ({FILE: "raise Puppet::ParseError, 'no config'"}, "no config"),
        ({FILE: "def ("}, "SyntaxError"),
        ({FILE: ""}, "does not register a report named probe"),
    ],
)
def test_reports_wait_while_a_processor_cannot_start(ledger, replica, files, words):
    if files:
        ledger.deploy(files)
    one = replica(retry_seconds=3600)
    one.queue()
    assert (one.run(), one.run(), one.count("failures", reason="start"), one.waiting) == ([], [], 1, 1)
    assert words in one.errors[0]
    assert replica("Puppet.info(host)").run() == ["web"]


@on_sqlite
def test_only_code_that_the_environment_has_switched_to_supplies_a_processor(ledger, replica):
    one = replica("Puppet.info('deployed')")
    ledger.compile("web", files=[FILE])
    planned = ledger.snapshot({FILE: processor("Puppet.info('planned')")})
    rollout = ledger.deploy({FILE: processor("Puppet.info('canary')")}, Options(canary=1))
    assert rollout["state"] == "canary"
    one.queue(environment="feature", version=planned, preview=True)
    assert one.run() == ["deployed"]
    ledger.rollback()
    ledger.deploy({FILE: processor("Puppet.info('next')")})
    one.queue()
    assert one.run() == ["next"]


def test_replicas_share_the_work_and_take_over_that_of_one_that_died(ledger, replica):
    replicas = [replica("Puppet.info(transaction_uuid)"), replica()]
    for number in range(50):
        replicas[0].queue(run=f"run{number}")
    assert len(ledger.write(lease, "probe", 0)) == 20
    with capture_logs() as logs:
        threads = [threading.Thread(target=each.runner.run, args=[threading.Event()]) for each in replicas]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert sorted(each["message"] for each in logs) == sorted(f"run{number}" for number in range(50))


def test_a_backlog_goes_with_its_reports(ledger, replica):
    one = replica()
    one.queue()
    one.queue()
    list(apply_retention(ledger.context, time.time() + 15 * DAY))
    assert one.waiting == 1


@on_sqlite
def test_a_processor_has_none_of_the_orchestrators_secrets(ledger, replica, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "hunter2")
    keys = ledger.context.settings.state_dir / "secrets.json"
    one = replica(f"Puppet.info([Etc.getpwuid(Process.uid).name, File.readable?('{keys}')].inspect)", user="nobody")
    one.queue()
    if os.geteuid() == 0:
        assert one.run() == ['["nobody", false]']
    else:
        assert (one.run(), "needs CAP_SETUID" in one.errors[0]) == ([], True)
    other = replica("Puppet.info(ENV.values.include?('hunter2').to_s)")
    other.queue()
    assert set(other.run()) == {"false"}


@on_sqlite
def test_closing_leaves_no_process_or_folder(replica, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    one = replica("Puppet.info(spawn('sleep', '600').to_s)\nThread.new { sleep }")
    one.queue()
    child = psutil.Process(int(one.run()[0]))
    one.runner.close()
    _, alive = psutil.wait_procs([child], 30)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    assert list((tmp_path / "scratch").iterdir()) == []


@on_sqlite
def test_a_processor_may_be_installed_on_the_host(replica, tmp_path):
    (tmp_path / "puppet/reports").mkdir(parents=True)
    (tmp_path / "puppet/reports/probe.rb").write_text(processor("Puppet.info(report_name.to_s)"))
    one = replica(libdirs=(tmp_path,))
    one.queue()
    assert one.run() == ["probe"]


@on_sqlite
def test_log_copies_the_runs_lines(replica):
    one = replica(name="log")
    one.queue("web", "failed", catalog="none", error="No such class")
    assert (one.run(), one.logs[0]["log_level"]) == (["//web/Puppet: No such class"], "error")


@on_sqlite
def test_store_writes_yaml_that_puppet_reads(replica, tmp_path):
    one = replica(name="store", settings={"vardir": str(tmp_path)})
    one.queue("web", "changed", [changed("File[/a]", "drift")], at=86_400)
    one.run()
    stored = tmp_path / "reports/web/197001020000.yaml"
    assert puppet_reads(stored) == ["web", "changed", 2, True]


def puppet_reads(path: Path):
    program = """
        require 'puppet'
        report = YAML.unsafe_load_file(ARGV[0])
        drift = report.resource_statuses['File[/a]'].corrective_change
        puts [report.host, report.status, report.exit_status, drift].to_json
        """
    return json.loads(subprocess.run(["ruby", "-W0", "-e", program, path], check=True, capture_output=True).stdout)


@on_sqlite
def test_http_posts_yaml_and_tries_again_after_a_refusal(replica):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append((self.path, self.headers["Content-Type"], self.headers["Authorization"], body[:49]))
            self.send_response(503 if len(received) == 1 else 200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            one = replica(name="http", settings={"reporturl": f"http://a:p%40ss@127.0.0.1:{server.server_port}/up"})
            one.queue()
            one.run()
        finally:
            server.shutdown()
    posted = ("/up", "application/x-yaml", "Basic YTpwQHNz", b"--- !ruby/object:Puppet::Transaction::Report\nhost")
    assert (received, one.waiting) == ([posted, posted], 0)
    assert one.errors == ["puppet/reports/http.rb:12: Puppet::Error: 127.0.0.1 answered 503 Service Unavailable"]


@on_sqlite
def test_a_confined_environment_supplies_no_processor(ledger, replica):
    one = replica("Puppet.info('ran')", retry_seconds=3600)
    ledger.write(store_patterns, ["production"])
    one.queue()
    assert (one.run(), one.waiting) == ([], 1)
    assert "production is confined" in one.errors[0]
