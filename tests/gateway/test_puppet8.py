"""Debian 13's Puppet 8 agent, with all that a control repo needs of its server."""

import getpass
import hashlib
import json

import pytest

from tests.support.debian13 import Puppet8, debian13_image
from tests.support.fleet import eventually, running_fleet
from tests.support.gateway import GATEWAY_NAMES, running_gateway
from tests.support.repos import RECORDING_PROCESSOR, recorded_reports, write_files

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

NAME = "web1.example.com"
CODE = {
    "manifests/site.pp": """
        filebucket { 'main': server => 'localhost', path => false }
        File { backup => main }
        include web
        """,
    "modules/web/manifests/init.pp": """
        class web {
          file { '/srv/sandbox/key': source => 'puppet:///private/key', show_diff => false }
          file { '/srv/sandbox/password': content => Sensitive('hunter2-hunter2') }
        }
        """,
    "modules/web/lib/puppet/reports/record.rb": RECORDING_PROCESSOR,
}


def test_it_uses_a_mount_and_the_filebucket_and_a_processor_sees_its_report(broker, tmp_path):
    image = debian13_image()
    conf = f"[private]\npath {tmp_path}/server/private/%H\nallow *\n"
    server = write_files(tmp_path / "server", {"fileserver.conf": conf, f"private/{NAME}/key": "the new key"})
    settings = {
        "fileserver_conf": str(server / "fileserver.conf"),
        "reports": ["record"],
        "report_processors": {"user": getpass.getuser(), "settings": {"confdir": str(server)}},
    }
    code = write_files(tmp_path / "code", CODE)
    with (
        running_fleet(broker, tmp_path / "fleet", code, agents=0, orchestrator=GATEWAY_NAMES | settings) as fleet,
        running_gateway(fleet) as gateway,
    ):
        agent = Puppet8(image, tmp_path / "agent", NAME, gateway.port)
        agent.offer_token(fleet.context.join_token())
        key = agent.sandbox / "key"
        key.write_text("the old key")
        agent.puppet("agent", "--test", status=2)
        assert key.read_text() == "the new key"

        (backup,) = json.loads(fleet.muster("filebucket", "list", "--json").stdout)["backups"]
        checksum = hashlib.sha256(b"the old key").hexdigest()
        assert (backup["node"], backup["path"], backup["checksum"]) == (NAME, "/srv/sandbox/key", checksum)
        assert fleet.muster("filebucket", "get", backup["id"]).stdout == "the old key"
        agent.puppet("filebucket", "restore", "/srv/sandbox/key", checksum)
        assert key.read_text() == "the old key"

        (report,) = eventually(lambda: recorded_reports(server, NAME))
        assert (report["status"], report["puppet_version"][:2]) == ("changed", "8.")
        assert report["resource_statuses"]["File[/srv/sandbox/key]"]["events"][0]["property"] == "content"
        assert any("web" in log["tags"] and checksum in log["message"] for log in report["logs"])
        assert "hunter2" not in json.dumps(report)
