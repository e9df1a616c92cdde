"""A fleet on a CA that Puppet's own tool made, with Debian's agent and ours taking turns on one certificate."""

import json
import subprocess

import pytest

from muster.local.processes import free_ports
from muster.local.rabbitmq import HOSTS, LocalBroker
from muster_proto.amqp.broker import Broker
from tests.support.fleet import Fleet, eventually, muster
from tests.support.gateway import GATEWAY_NAMES, RunningGateway, serial_of, write_revocations
from tests.support.puppet import StockAgent, StockCa
from tests.support.repos import write_files

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

SITE = """
    Notify <<| |>>
    notify { "for ${trusted['certname']}": }
    """


def test_a_fleet_moves_on_puppets_certificates_and_back(tmp_path_factory):
    top, folder = tmp_path_factory.mktemp("puppet"), tmp_path_factory.mktemp("fleet")
    ca, broker = StockCa(top / "server", free_ports(["idle"])["idle"]), LocalBroker(folder / "broker")
    old, gone, late, new = (StockAgent(top / name, f"{name}.example.com", 0) for name in ("old", "gone", "late", "new"))
    ca.equip(old, gone)
    write_revocations(ca.cadir, serial_of(ca.cadir / "signed" / f"{gone.name}.pem"))
    (top / "orchestrator.toml").write_text(f'state_dir = "{folder / "orchestrator"}"')
    imported = muster("ca", "import", ca.cadir, "--config", top / "orchestrator.toml")
    assert imported.stdout == "Imported 2 certificates and 1 revocation.\n"
    ca.equip(late)

    fleet = Fleet(folder, Broker(broker.addresses), broker.admin_url, orchestrator=GATEWAY_NAMES)
    try:
        fleet.context.issue("local", "broker", broker.identity, HOSTS)
        broker.start(fleet.processes)
        broker.wait_until_ready(fleet.processes)
        fleet.write_operator_config()
        fleet.add_orchestrator()
        fleet.add_worker("worker1")
        fleet.deploy(write_files(top / "code", {"manifests/site.pp": SITE}))
        gateway = RunningGateway(fleet, "gateway1")
        gateway.start()
        old.port = gone.port = late.port = new.port = gateway.port

        assert "muster migrate import" in old.test(status=1)
        export = {"type": "Notify", "title": "from a backend", "tags": ["notify"], "parameters": {}, "exported": True}
        (top / "exports.json").write_text(json.dumps([export | {"certname": "backend"}]))
        (top / "facts.json").write_text(json.dumps([{"certname": "backend", "name": "kernel", "value": "Linux"}]))
        fleet.muster("migrate", "import", "--facts", top / "facts.json", "--exports", top / "exports.json")
        said = old.test(status=2)
        assert "Notice: from a backend" in said
        assert f"Notice: for {old.name}" in said
        assert f"The certificate of {gone.name} is revoked" in gone.test(status=1)

        late.test(status=2)
        assert fleet.get(f"/nodes/{late.name}")["pull_only"]
        assert "not been signed yet" in new.test(status=1)
        eventually(lambda: fleet.get("/enrolments")["items"])
        fleet.muster("node", "approve", new.name)
        new.test(status=2)

        fleet.add_agent(old.name, puppet_ssldir=str(old.ssldir), token="")
        assert fleet.run(old.name)[old.name]["status"] == "changed"
        assert serial_of(fleet.agent_folder(old.name) / "identity/certificate.pem") == serial_of(
            old.ssldir / f"certs/{old.name}.pem"
        )
        assert "has moved to muster's agent" in old.test(status=1)
        fleet.stop(old.name)
        fleet.muster("migrate", "revert", old.name)
        old.test(status=2)

        fleet.muster("node", "retire", late.name)
        (top / "crl.pem").write_text(muster("ca", "crl", "--config", top / "orchestrator.toml").stdout)
        verify = [
            "openssl",
            "verify",
            "-crl_check_all",
            "-CAfile",
            ca.cadir / "ca_crt.pem",
            "-CRLfile",
            top / "crl.pem",
        ]
        good = {
            agent.name
            for agent in (old, gone, late, new)
            if subprocess.run([*verify, agent.ssldir / f"certs/{agent.name}.pem"], capture_output=True).returncode == 0
        }
        assert good == {old.name, new.name}
    finally:
        fleet.kill(*fleet.processes.running("gateway"))
        fleet.processes.stop_all()
        fleet.context.close()
