"""Debian's Puppet agent and CA tool, each kept to its own folder and to loopback."""

import json
import os
import shutil
import subprocess
from pathlib import Path

CLOUD_FACTS = ["EC2", "ec2_metadata", "ec2_userdata", "az_metadata", "gce", "cloud", "hypervisors", "virtual"]
FOLDERS = ("conf", "var", "ssl", "code", "log", "run", "public")


def _run(folder, command, status):
    (folder / "facter.conf").write_text(json.dumps({"facts": {"blocklist": [*CLOUD_FACTS, "is_virtual"]}}))
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "LC_ALL": "C.UTF-8",
        "RUBYOPT": f"-W0 -r{Path(__file__).with_name('no_cloud_facts.rb')}",
        "TEST_FACTER_CONF": str(folder / "facter.conf"),
    }
    done = subprocess.run(
        command, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=280
    )
    assert done.returncode == status, done.stdout
    return done.stdout


class StockAgent:
    def __init__(self, folder, name, port):
        self.folder, self.name, self.port = folder, name, port
        self.ssldir, self.sandbox = folder / "ssl", folder / "sandbox"
        for each in (*FOLDERS, "sandbox"):
            (folder / each).mkdir(parents=True)

    def offer_token(self, token):
        attributes = {"custom_attributes": {"challengePassword": token}, "extension_requests": {"pp_role": "web"}}
        (self.folder / "conf" / "csr_attributes.yaml").write_text(json.dumps(attributes))

    def test(self, *flags, status):
        """`puppet agent --test`, whose status is 0 for no change, 2 for changes and 1 for no catalog."""
        return self.puppet("agent", "--test", *flags, status=status)

    def puppet(self, application, *arguments, status=0):
        folders = [f"--{kind}dir={self.folder / kind}" for kind in FOLDERS]
        server = ["--server=localhost", f"--serverport={self.port}", "--ca_server=localhost", f"--ca_port={self.port}"]
        own = [
            f"--certname={self.name}",
            "--keylength=2048",
            "--color=false",
            "--waitforcert=0",
            "--no-manage_internal_file_permissions",
        ]
        return _run(self.folder, ["puppet", application, *folders, *server, *own, *arguments], status)


class StockCa:
    """A root and an intermediate, as `puppetserver ca setup` makes them."""

    def __init__(self, folder, idle_port):
        """The tool first checks that no Puppet Server is running, and is pointed at `idle_port` for that."""
        self.folder, self.cadir = folder, folder / "ca"
        folder.mkdir(parents=True)
        settings = {
            **{f"{kind}dir": folder / kind for kind in (*FOLDERS, "ca")},
            **dict.fromkeys(("server", "ca_server"), "127.0.0.1"),
            **dict.fromkeys(("serverport", "ca_port"), idle_port),
            "certname": "old-server.example.com",
            "keylength": 2048,
        }
        (folder / "puppet.conf").write_text("[main]\n" + "".join(f"{k} = {v}\n" for k, v in settings.items()))
        self._tool("setup")

    def _tool(self, *arguments):
        program = "require 'puppetserver/ca/cli'; exit Puppetserver::Ca::Cli.run(ARGV)"
        _run(self.folder, ["ruby", "-e", program, "--", *arguments, "--config", self.folder / "puppet.conf"], 0)

    def equip(self, *agents):
        """Gives each what it would hold after enrolling with this CA."""
        self._tool("generate", "--ca-client", "--certname", ",".join(agent.name for agent in agents))
        for agent in agents:
            for file in ("certs/ca.pem", "crl.pem", f"certs/{agent.name}.pem", f"private_keys/{agent.name}.pem"):
                (agent.ssldir / file).parent.mkdir(exist_ok=True)
                shutil.copy(self.folder / "ssl" / file, agent.ssldir / file)
