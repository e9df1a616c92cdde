import json
import os
import stat
import tomllib

import pytest
from click.testing import CliRunner
from cryptography import x509

from muster.main import main
from tests.support.fleet import muster

ADMIN = "https://admin:hunter2@mq-admin.example.com:15671"


def init(folder, *options, admin=ADMIN):
    places = ["--config-dir", folder / "etc", "--state-dir", folder / "state", "--broker-admin", admin]
    arguments = ["init", "--name", "Muster.example.com", "--broker", "mq1.example.com", *places, *options]
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def broker_names(folder):
    extensions = x509.load_pem_x509_certificate((folder / "certificate.pem").read_bytes()).extensions
    return extensions.get_extension_for_class(x509.SubjectAlternativeName).value.get_values_for_type(x509.DNSName)


def test_init_writes_private_files_and_the_join_line(tmp_path):
    result = init(tmp_path, "--broker", "mq2.example.com:5000", "--json")
    founded = json.loads(result.stdout)
    assert founded["join"].startswith("muster join https://muster.example.com:8143 muster_")
    assert f".{founded['ca_fingerprint']} && " in founded["join"]
    assert "hunter2" not in result.output
    assert broker_names(tmp_path / "etc/broker") == ["mq1.example.com", "mq2.example.com", "mq-admin.example.com"]
    assert tomllib.loads((tmp_path / "etc/operator.toml").read_text())["url"] == "https://muster.example.com:8144"
    for name in ("etc/orchestrator.toml", "etc/operator.toml", "etc/broker/key.pem", "state"):
        assert not stat.S_IMODE((tmp_path / name).stat().st_mode) & 0o007


def test_init_checks_and_records_the_mounts_file(tmp_path):
    conf = tmp_path / "fileserver.conf"
    conf.write_text("[private]\npath = /srv")
    assert "fileserver.conf:2: expected" in init(tmp_path, "--fileserver-conf", conf).stderr
    conf.write_text("[private]\npath /srv")
    init(tmp_path, "--fileserver-conf", conf)
    assert tomllib.loads((tmp_path / "etc/orchestrator.toml").read_text())["fileserver_conf"] == str(conf)


def test_init_leaves_a_host_that_is_set_up_alone(tmp_path):
    init(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    result = init(tmp_path, "--name", "other.example.com")
    assert (result.exit_code, "is set up" in result.stderr) == (1, True)
    assert {path: path.read_bytes() for path in before} == before


def test_init_can_be_run_again_after_it_failed(tmp_path):
    failed = init(tmp_path, "--database", f"postgresql://muster:hunter2@/muster?host={tmp_path}")
    assert "Cannot open the database" in failed.stderr
    assert "hunter2" not in failed.output
    assert init(tmp_path).exit_code == 0


def test_the_state_goes_to_the_service_user_and_other_files_never_do(tmp_path):
    (tmp_path / "full/state").mkdir(parents=True)
    (tmp_path / "full/state/mine").touch()
    refused = init(tmp_path / "full", "--user", "nobody")
    assert ("holds other files" if os.geteuid() == 0 else "Only root") in refused.stderr
    if os.geteuid() == 0:
        assert init(tmp_path, "--user", "nobody").exit_code == 0
        assert {path.owner() for path in (tmp_path / "state").rglob("*")} == {"nobody"}
        assert (tmp_path / "etc/operator.toml").owner() == "root"


@pytest.mark.slow
def test_the_broker_gets_a_new_certificate_for_its_new_address(tmp_path):
    init(tmp_path)
    config = tmp_path / "etc/orchestrator.toml"
    config.write_text(config.read_text().replace("mq1.", "mq3."))
    muster("orchestrator", "--config", config, "--write-broker-files", tmp_path / "new")
    assert broker_names(tmp_path / "new") == ["mq3.example.com", "mq-admin.example.com"]


@pytest.mark.parametrize(
    ("options", "admin", "complaint"),
    [
        ([], "http://admin:hunter2@mq.example.com", "needs https://"),
        ([], "https://mq.example.com", "needs a login"),
        ([], "mq.example.com", "must be an http"),
        (["--name", "two words"], ADMIN, "not a host name"),
        (["--name", "müster.example.com"], ADMIN, "not a host name"),
        (["--broker", "amqps://mq/muster"], ADMIN, "host:port"),
        (["--port", "8144"], ADMIN, "different ports"),
        (["--user", "no-such-user"], ADMIN, "no user"),
        (["--database", "mysql://db/muster"], ADMIN, "SQLite or PostgreSQL"),
    ],
)
def test_a_bad_option_is_refused_and_no_settings_are_written(tmp_path, options, admin, complaint):
    result = init(tmp_path, *options, admin=admin)
    assert result.exit_code == 1
    assert complaint in result.stderr
    assert not list(tmp_path.glob("etc/*"))


@pytest.mark.parametrize(("installed", "options", "written"), [(8, (), 8), (7, (), None), (8, ("--puppet", "7"), 7)])
def test_init_notes_a_puppet_version_that_is_named_or_is_not_the_default(
    tmp_path, monkeypatch, installed, options, written
):
    monkeypatch.setattr("muster.migration.puppet_version._installed", lambda: installed)
    init(tmp_path, *options)
    assert tomllib.loads((tmp_path / "etc/orchestrator.toml").read_text()).get("puppet") == written
