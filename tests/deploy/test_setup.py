"""deploy/setup, on a host of its own."""

import json
import subprocess

import pytest

from tests.support.chroot import PROJECT
from tests.support.eyaml import KeyPair
from tests.support.hosts import private_network
from tests.support.repos import write_files

HOST = "muster.example.com"
SETUP = f"muster/deploy/setup --name {HOST} --gateway --puppet 7 --code control-repo"
HIERARCHY = """
    version: 5
    hierarchy:
      - name: Secrets
        lookup_key: eyaml_lookup_key
        path: secrets.eyaml
        options: {pkcs7_private_key: /etc/muster/eyaml/private_key.pkcs7.pem}
"""


@pytest.mark.parametrize(("options", "said"), [(["--nmae"], "no option --nmae"), (["--name"], "needs a value")])
def test_a_mistake_in_its_options_is_refused(options, said):
    done = subprocess.run([PROJECT / "deploy/setup", *options], capture_output=True, text=True)
    assert (done.returncode, said in done.stderr) == (1, True)


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_one_command_gives_a_working_fleet_and_may_be_run_again(tmp_path):
    keys = KeyPair()
    files = {
        "control-repo/manifests/site.pp": "file { '/etc/motd': content => lookup('motd') }",
        "control-repo/hiera.yaml": HIERARCHY,
        "control-repo/data/secrets.eyaml": f"motd: {keys.encrypt(b'decrypted')}",
        "private_key.pkcs7.pem": keys.pem,
    }
    with private_network(tmp_path, [HOST]) as network:
        host = network.boot(HOST)
        host.install_clone()
        write_files(host.home, files)
        host.run(f"{SETUP} --install-only", installing=True)
        host.run("install -D -m 640 -g muster-compile -t /etc/muster/eyaml private_key.pkcs7.pem")
        try:
            host.run(host.run(SETUP).splitlines()[-1].partition(" && ")[0])
        except AssertionError as failure:
            failure.add_note(host.run("tail -vn 20 /var/log/*.out", None))
            raise
        host.run("muster agent --once", None)
        assert host.run("cat /etc/motd") == "decrypted"
        checks = json.loads(host.run("muster doctor --json"))["checks"]
        assert [check for check in checks if check["status"] != "ok"] == []
        assert {("worker", "eyaml"), ("gateway", "broker")} <= {(check["service"], check["check"]) for check in checks}
        secrets = host.run("cat /var/lib/muster/orchestrator/secrets.json")
        host.run(SETUP)
        assert host.run("cat /var/lib/muster/orchestrator/secrets.json") == secrets
