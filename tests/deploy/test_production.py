"""Builds the agent's packages, and follows docs/production.md command for command."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.chroot import PROJECT, image_folder
from tests.support.fleet import eventually
from tests.support.hosts import private_network
from tests.support.repos import write_files

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

BLOCK = re.compile(r"^```sh\n# On ([^\n]+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
JOIN_TOKEN = re.compile(r"muster_\w+\.[0-9a-f]{64}")
NODE, WORKER, ORCHESTRATOR = "web1.example.com", "worker1.example.com", "muster.example.com"
PASSWORDS = {"DATABASE_PASSWORD": "d4tabase", "BROKER_PASSWORD": "br0ker"}
LOCAL_CODE = r"""
file { '/etc/motd': content => "${facts['os']['name']} ${'a1' =~ /\d/}" }
user { 'web': ensure => present }
"""
CONTROL_REPO = {
    "manifests/site.pp": """
        file { '/etc/motd': content => template('site/motd.erb') }
        file { '/etc/issue': source => 'puppet:///modules/site/issue' }
    """,
    "modules/site/templates/motd.erb": "<%= @trusted['certname'] %>\n",
    "modules/site/files/issue": "Managed\n",
}


@pytest.fixture(scope="module")
def bare_debian(tmp_path_factory):
    image = Path(f"{image_folder(tmp_path_factory.mktemp('debian') / 'image')}-bare")
    if not (image / "etc/ssl/certs/ca-certificates.crt").exists():
        command = ["debootstrap", "--variant=minbase", "--include=ca-certificates", "bookworm", image]
        subprocess.run(["unshare", "--mount", *command], check=True, capture_output=True)
    assert not list(image.glob("usr/**/python3*"))
    return image


@pytest.fixture
def node(tmp_path, bare_debian, packages):
    with private_network(tmp_path, [NODE]) as network:
        host = network.boot(NODE, bare_debian)
        shutil.copytree(packages, host.home, dirs_exist_ok=True)
        write_files(host.home / "code", {"manifests/site.pp": LOCAL_CODE})
        yield host


def assert_agent_works(node):
    apply = f"muster apply --code code --node {NODE} --vardir /var/lib/trial --detailed-exitcodes"
    node.run(apply, 2)
    node.run(apply, 0)
    assert node.run("cat /etc/motd; id -u web >/dev/null") == "Debian true"
    for command in re.findall(r"^  (\w+)  ", node.run("muster --help").partition("Commands:")[2], re.MULTILINE):
        node.run(f"muster {command} --help")


def test_the_deb_works_without_python_and_leaves_nothing_behind(node):
    node.run("dpkg --install muster-agent_*.deb")
    assert_agent_works(node)
    trusted = "import ssl; print(len(ssl.create_default_context().get_ca_certs()))"
    assert int(node.run(f"/opt/muster-agent/bin/python3* -c '{trusted}'")) > 50
    assert node.run("find /opt/muster-agent ! -type l '(' -perm /022 -o ! -user root ')'") == ""
    node.run("dpkg --purge muster-agent; test ! -e /opt/muster-agent; test ! -e /usr/bin/muster")


def test_the_files_of_the_rpm_work_without_python(node):
    (package,) = node.home.glob("*.rpm")
    needs = subprocess.run(["rpm", "-qp", "--requires", package], check=True, capture_output=True, text=True).stdout
    assert "python" not in needs
    with package.open("rb") as source, (node.home / "files.tgz").open("wb") as target:
        subprocess.run(["rpm2archive", "-"], stdin=source, stdout=target, check=True)
    node.run("tar -xf files.tgz -C /; test -f /usr/lib/systemd/system/muster-agent.service")
    assert_agent_works(node)


def boot_hosts(network, names, bare_debian, packages):
    hosts = {name: network.boot(name, bare_debian if name == NODE else None) for name in names}
    for host in hosts.values():
        host.install_clone()
    shutil.copytree(packages, hosts[NODE].home, dirs_exist_ok=True)
    write_files(hosts[ORCHESTRATOR].home / "control-repo", CONTROL_REPO)
    return hosts


def follow(blocks, hosts):
    tokens = {}
    for names, script in blocks:
        for name in names:
            variables = {**PASSWORDS, "TOKEN": tokens.get(name, "")}
            try:
                said = hosts[name].run(script, installing="pip install" in script, **variables)
            except AssertionError as failure:
                for host in hosts.values():
                    failure.add_note(host.run("tail -vn 20 /var/log/*.out", None))
                raise
            print(f"# On {name}\n{said}")
            if token := JOIN_TOKEN.search(said):
                tokens[NODE if "muster init" in script else WORKER] = token[0]
            if "muster init" in script:
                assert said.splitlines()[-1].replace(token[0], '"$TOKEN"') in "".join(text for _, text in blocks)


def assert_keda_can_read_the_queues(hosts):
    guide = (PROJECT / "docs/containers.md").read_text()
    hosts["mq.example.com"].run(
        re.search(r'echo "\$KEDA_PASSWORD.*?(?=```)', guide, re.DOTALL)[0], KEDA_PASSWORD="k3da"
    )
    script = """
import httpx, ssl
trusted = ssl.create_default_context(cafile="/etc/muster/broker/ca.pem")
url = "https://keda:k3da@mq.example.com:15671/api/queues/muster/muster.compile.scheduled"
print(httpx.get(url, verify=trusted).text)
"""
    # The broker samples its queues, and may have caught a request in passing.
    eventually(lambda: json.loads(hosts[ORCHESTRATOR].run(f"/opt/muster/bin/python -c '{script}'"))["messages"] == 0)


def test_the_guide_gives_a_working_fleet(tmp_path, bare_debian, packages):
    blocks = [
        (names.split(", "), script) for names, script in BLOCK.findall((PROJECT / "docs/production.md").read_text())
    ]
    names = sorted({name for names, _ in blocks for name in names})
    with private_network(tmp_path, names) as network:
        hosts = boot_hosts(network, names, bare_debian, packages)
        follow(blocks, hosts)

        (result,) = json.loads(hosts[ORCHESTRATOR].run("muster run '*' --json"))["nodes"]
        assert (result["name"], result["status"], result["cached"]) == (NODE, "unchanged", True)
        assert hosts[NODE].run("cat /etc/motd /etc/issue") == f"{NODE}\nManaged\n"
        for name in (ORCHESTRATOR, WORKER, NODE):
            checks = json.loads(hosts[name].run("muster doctor --json"))["checks"]
            assert [check["check"] for check in checks if check["status"] != "ok"] == (["ruby"] if name == NODE else [])

        compiles = hosts[WORKER].run("grep -h CapEff $(pgrep -u muster-compile | sed 's|.*|/proc/&/status|')")
        assert set(compiles.split()) == {"CapEff:", "0" * 16}

        assert_keda_can_read_the_queues(hosts)

        query = "promtool query instant http://localhost:9090 'count(sum by (job) (up) == 1)'"
        eventually(lambda: "=> 2 " in hosts["metrics.example.com"].run(query, None), 300)
