import json
import tomllib

import pytest
from click.testing import CliRunner

from muster.local.processes import free_ports
from muster.main import main
from muster_proto.pki.certificates import Issuer, pem
from tests.support.fleet import eventually, muster, running_fleet


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    with running_fleet(broker, tmp_path_factory.mktemp("fleet"), workers=0, agents=0) as running:
        yield running


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "agent.toml"
    path.write_bytes(b'\xef\xbb\xbf# Mine\r\nstate_dir = "state"\r\n[facts]\r\nrack = "a"\r\n')
    return path


def join(fleet, config, name, *options, token=None, status=0):
    url = f"https://127.0.0.1:{fleet.ports['port']}"
    token = token or fleet.context.join_token()
    return muster("join", url, token, "--config", config, "--name", name, *options, status=status)


def doctor(*arguments, **variables):
    """Each check's status and detail, for the checks that are not ok."""
    result = CliRunner().invoke(main, ["doctor", "--json", *map(str, arguments)], env=variables, catch_exceptions=False)
    found = json.loads(result.stdout)
    assert result.exit_code == (0 if found["healthy"] else 1)
    return {each["check"]: f"{each['status']}: {each['detail']}" for each in found["checks"] if each["status"] != "ok"}


def test_join_enrols_keeps_the_operators_settings_and_may_be_repeated(fleet, config):
    token = fleet.context.join_token()
    for _ in range(2):
        assert join(fleet, config, "web1.example.com", token=token).stdout == "Joined as web1.example.com.\n"
    text = config.read_text()
    assert ("# Mine" in text, token in text) == (True, False)
    assert tomllib.loads(text).keys() == {"orchestrators", "state_dir", "facts"}
    assert doctor("--config", config) == {}
    assert "joined already" in join(fleet, config, "web2.example.com", status=1).stderr
    assert "another fleet" in join(fleet, config, "web1.example.com", token=f"x.{'0' * 64}", status=1).stderr


def test_a_gateway_joins_and_is_checked_too(fleet, tmp_path):
    config = tmp_path / "gateway.toml"
    config.write_text('state_dir = "state"\n')
    done = join(fleet, config, "door", "--role", "gateway", token=fleet.context.join_token(role="gateway"))
    assert (done.stdout, doctor("--config", tmp_path)) == ("Joined as gateway:door.\n", {})


def test_join_takes_only_a_token_of_the_right_fleet_and_role(fleet, config):
    before = config.read_bytes()
    forged = fleet.context.join_token().replace(fleet.context.authority.fingerprint, "0" * 64)
    assert "fingerprint" in join(fleet, config, "web3", token=forged, status=1).stderr
    assert (
        "was for a worker"
        in join(fleet, config, "web3", token=fleet.context.join_token(role="worker"), status=1).stderr
    )
    assert config.read_bytes() == before
    assert "muster join" in doctor("--config", config)["certificate"]


def test_join_gives_up_on_an_orchestrator_that_is_away(config):
    url = f"https://127.0.0.1:{free_ports(['closed'])['closed']}"
    done = muster("join", url, "a.b", "--config", config, "--name", "web4", "--wait", "1", status=1)
    assert "did not enrol this host within 1 seconds" in done.stderr


def test_doctor_finds_a_fleets_files_and_warns_of_an_empty_pool(fleet):
    assert doctor(MUSTER_CONFIG=str(fleet.operator_config)).keys() == {"workers"}


def test_doctor_names_each_fault_of_a_worker(fleet, tmp_path):
    config = tmp_path / "worker.toml"
    config.write_text('state_dir = "state"\n')
    join(fleet, config, "spare", "--role", "worker", token=fleet.context.join_token(role="worker"))
    closed = f"127.0.0.1:{free_ports(['closed'])['closed']}"
    found = doctor("--config", config, MUSTER_BROKERS=closed, MUSTER_ORCHESTRATORS=closed, PATH=str(tmp_path))
    assert found.keys() == {"broker", "orchestrator", "ruby"}
    assert "can't be reached" in found["broker"]

    fleet.muster("workers", "revoke", "spare")
    assert "does not let worker:spare into" in eventually(lambda: doctor("--config", config))["broker"]

    (tmp_path / "state/identity/ca.pem").write_bytes(pem(Issuer.create().certificate))
    found = doctor("--config", config)
    assert "not from this fleet's CA" in found["certificate"]
    assert "certificate that won't do" in found["broker"]

    config.write_text("proceses = 2\n")
    assert "no setting proceses" in doctor("--config", config)["settings"]


def test_doctor_names_each_fault_of_an_orchestrator_and_shows_no_password(fleet, broker, tmp_path):
    config = fleet.folder / "orchestrator.toml"
    broker.admin.put("/users/watcher", json={"password": "hunter2", "tags": "monitoring"}).raise_for_status()
    found = doctor(
        "--config",
        config,
        MUSTER_BROKER_ADMIN=f"http://watcher:hunter2@{broker.admin_url.partition('@')[2]}",
        MUSTER_DATABASE=f"postgresql://muster:hunter2@/muster?host={tmp_path}",
    )
    assert found.keys() == {"database", "management"}
    assert "administrator" in found["management"]
    assert "hunter2" not in str(found)

    assert doctor("--config", config, MUSTER_STATE_DIR=str(tmp_path)).keys() == {"database", "certificate"}
    assert not list(tmp_path.iterdir())


def test_doctor_says_when_there_is_nothing_to_check(tmp_path):
    assert "has no service's settings" in CliRunner().invoke(main, ["doctor", "--config", str(tmp_path)]).stderr
