"""Our own units, with their sandboxes, and the agent's .deb, as a whole fleet on one host under systemd."""

import json
import re

import pytest

from tests.support.chroot import PROJECT
from tests.support.container import NAME
from tests.support.fleet import eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

JOIN_TOKEN = re.compile(r"muster_\w+\.[0-9a-f]{64}")
MUSTER = "/opt/muster/bin/muster"
SERVERS = ("muster-orchestrator", "muster-worker", "muster-gateway")
BROKER = """
install -D -m 600 -o rabbitmq -t /etc/rabbitmq/muster /etc/muster/broker/*.pem
rabbitmq-plugins enable --offline rabbitmq_auth_mechanism_ssl rabbitmq_management
systemctl start rabbitmq-server
"""
BROKER_LOGIN = "default_user = admin\ndefault_pass = br0ker\n"
CODE = {
    "manifests/site.pp": """
        file { '/etc/motd': content => template('site/motd.erb') }
        file { '/etc/issue': source => 'puppet:///modules/site/issue' }
        file { '/etc/stamp': content => "${facts['stamp']}" } ~> service { 'muster-agent': ensure => running }
    """,
    "modules/site/templates/motd.erb": "<%= @trusted['certname'] %>\n",
    "modules/site/files/issue": "Managed\n",
    "modules/site/lib/puppet/reports/probe.rb": """
        Puppet::Reports.register_report(:probe) do
          def process
            rights = File.read('/proc/self/status')[/^CapEff:\\s*(\\h+)/, 1]
            seen = [rights, File.readable?('/var/lib/muster/orchestrator')]
            File.write('/var/lib/muster-reports/seen', seen.join(' '))
          end
        end
    """,
}


def join(host, role):
    token = JOIN_TOKEN.search(host.run(f"{MUSTER} tokens join --role {role}"))[0]
    host.run(f"{'muster' if role == 'node' else MUSTER} join --role {role} https://{NAME}:8143 {token}")


def allow_report_processors(host):
    guide = (PROJECT / "docs/report-processors.md").read_text()
    host.run(re.search(r"(?s)useradd .*?(?=systemctl edit)", guide)[0])
    host.write(
        "/etc/systemd/system/muster-orchestrator.service.d/override.conf", re.search(r"(?s)```ini\n(.*?)```", guide)[1]
    )
    settings = "'1i reports = [\"probe\"]' -e '$a [report_processors]\\nuser = \"muster-reports\"\\nretry_seconds = 1'"
    host.run(f"sed -i -e {settings} /etc/muster/orchestrator.toml")
    host.run("systemctl daemon-reload; systemctl restart muster-orchestrator")


def wait_for_orchestrator(host):
    host.run(f"timeout 600 sh -c 'until {MUSTER} doctor orchestrator; do sleep 3; done'")


@pytest.fixture(scope="module")
def fleet(host, packages):
    for unit in (PROJECT / "deploy/systemd").glob("*.service"):
        if unit.stem in SERVERS:
            host.write(f"/etc/systemd/system/{unit.name}", unit.read_text())
    host.write("/etc/sysusers.d/muster.conf", (PROJECT / "deploy/systemd/muster.sysusers").read_text())
    host.write("/etc/rabbitmq/conf.d/muster.conf", (PROJECT / "deploy/rabbitmq/muster.conf").read_text() + BROKER_LOGIN)
    host.write("/tmp/agent.deb", next(packages.glob("*.deb")).read_bytes())
    for name, text in CODE.items():
        host.write(f"/root/control/{name}", text)
    try:
        host.run("systemd-sysusers; dpkg --install /tmp/agent.deb")
        host.run(f"{MUSTER} init --name {NAME} --broker {NAME} --broker-admin https://admin:br0ker@{NAME}:15671")
        host.run(BROKER)
        host.run("systemctl enable --now muster-orchestrator")
        wait_for_orchestrator(host)
        host.write("/etc/muster/agent.toml", "interval = 0\n", "600")
        for role in ("worker", "gateway", "node"):
            join(host, role)
        host.run(f"systemctl enable --now muster-worker muster-gateway; {MUSTER} deploy control")
        yield host
    finally:
        print(host.run("journalctl --no-pager --lines=80 --output=cat --unit='muster-*'"))


def run(fleet):
    (result,) = json.loads(fleet.run(f"{MUSTER} run {NAME} --json"))["nodes"]
    return result["status"]


def test_a_run_by_hand_starts_the_service_which_then_takes_commands(fleet):
    fleet.run("muster agent --once", 2)
    assert fleet.run("cat /etc/motd /etc/issue") == f"{NAME}\nManaged\n"
    assert run(fleet) == "unchanged"
    fleet.run("muster agent --once")
    assert fleet.shows("muster-agent", "NRestarts") == "0"


def test_the_servers_work_inside_their_sandboxes(fleet):
    for unit in SERVERS:
        status = fleet.run(f"cat /proc/{fleet.shows(unit, 'MainPID')}/status")
        assert ("Seccomp:\t2" in status, "NoNewPrivs:\t1" in status) == (True, True)
        assert fleet.shows(unit, "NRestarts") == "0"
    fleet.run("pgrep -u muster-compile")
    ask = """python3 -c 'import ssl, urllib.request as web
trust = ssl.create_default_context(cafile="/etc/muster/broker/ca.pem")
trust.check_hostname = False
print(web.urlopen("https://127.0.0.1:8140/status/v1/simple", context=trust).status)'"""
    eventually(lambda: fleet.run(ask, None) == "200\n")


@pytest.mark.parametrize(
    "cause", ["echo stamp=new >/etc/facter/facts.d/a.txt; muster agent --once || test $? = 2", "dpkg -i /tmp/agent.deb"]
)
def test_the_agent_restarts_after_a_run_that_notifies_it_and_after_an_upgrade(fleet, cause):
    fleet.run("mkdir -p /etc/facter/facts.d; systemctl start muster-agent")
    before = fleet.shows("muster-agent", "MainPID")
    fleet.run(cause)
    eventually(lambda: fleet.shows("muster-agent", "MainPID") not in ("0", before))
    assert run(fleet) == "unchanged"


def test_the_documented_drop_in_lets_processors_run_with_no_rights(fleet):
    allow_report_processors(fleet)
    wait_for_orchestrator(fleet)
    fleet.run("muster agent --once")
    eventually(lambda: fleet.run("cat /var/lib/muster-reports/seen", None) == f"{'0' * 16} false", 300)
    assert fleet.run("stat -c %U /var/lib/muster-reports/seen") == "muster-reports\n"


def test_the_worker_s_unit_lets_it_confine_an_environment(fleet):
    read = "generate('/bin/sh', '-c', 'cd /etc/muster/eyaml; cat team/key other/key 2>&1; id -u')"
    fleet.write("/root/team/manifests/site.pp", f"file {{ '/etc/seen': content => {read} }}")
    fleet.write("/etc/muster/eyaml/team/key", "of the team\n")
    fleet.write("/etc/muster/eyaml/other/key", "of another\n")
    fleet.run("sed -i '1i confined_environments = [\"team\"]' /etc/muster/orchestrator.toml")
    # The container has only 65,536 user ids.
    fleet.run("sed -i '1i confined_first_uid = 10000' /etc/muster/worker.toml")
    fleet.run("systemctl restart muster-orchestrator muster-worker; systemctl start muster-agent")
    fleet.run(f"timeout 300 sh -c 'until {MUSTER} deploy team --environment team; do sleep 10; done'")
    fleet.run(f"{MUSTER} run {NAME} --environment team --wait 2m")
    own, other, uid = fleet.run("cat /etc/seen").splitlines()
    assert (own, other, int(uid) > 10000) == ("of the team", "cat: other/key: Permission denied", True)


def test_each_unit_stops_cleanly_and_a_purge_leaves_nothing(fleet):
    for unit in ("muster-agent", *reversed(SERVERS)):
        fleet.run(f"systemctl stop {unit}")
        assert (unit, fleet.shows(unit, "Result")) == (unit, "success")
    fleet.run("dpkg --purge muster-agent; test ! -e /var/lib/muster/agent; test ! -e /opt/muster-agent")
