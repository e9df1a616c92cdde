import pytest

from muster_model.groups import NEWER_RELEASE_NEEDED
from muster_orchestrator.bus.sender import about_code, fleet_message
from muster_orchestrator.confinement import is_confined, require_confined, store_patterns
from muster_orchestrator.fleet_state import FleetState
from muster_orchestrator.settings import Settings
from muster_proto.errors import Forbidden, Refused
from muster_proto.fleet.state import Fleet
from muster_proto.messages import ParameterRequest, PreviewRequest, ValidateRequest

STATE = FleetState(7, {"production": "a", "team": "b"}, {"web1": ["team", "c"]}, [], [], {}, 0, confined=["team*"])


def test_a_pattern_stays_in_force_until_it_is_dropped_by_name(ledger):
    assert ledger.write(store_patterns, ["team*"])
    assert not ledger.write(store_patterns, [])
    assert (ledger.read(is_confined, "team_a"), ledger.read(is_confined, "production")) == (True, False)
    ledger.read(require_confined, "team_a")
    assert ledger.write(store_patterns, ["!team*"])
    with pytest.raises(Forbidden, match="confined_environments"):
        ledger.read(require_confined, "team_a")


def test_a_worker_of_the_first_release_is_told_of_no_confined_version():
    message = fleet_message(STATE)
    assert {name: (each.version, list(each.pins)) for name, each in message.environments.items()} == {
        "production": ("a", []),
        "team": (NEWER_RELEASE_NEEDED, []),
    }
    fleet = Fleet(message)
    assert (fleet.confines("team"), fleet.version("team", "web1"), fleet.version("team", "db1")) == (True, "c", "b")


@pytest.mark.parametrize("kind", [PreviewRequest, ValidateRequest, ParameterRequest])
def test_nor_can_it_find_one_in_a_question(kind):
    assert about_code(kind(environment="production", version="a"), STATE).version == "a"
    asked = about_code(kind(environment="team", version="b"), STATE)
    assert (asked.version, asked.confined_version, asked.state_number) == (NEWER_RELEASE_NEEDED, "b", 7)


def test_a_pattern_that_no_environment_could_match_is_refused():
    with pytest.raises(Refused, match="'team-a' is not an environment's name"):
        Settings(confined_environments=("team-a",))
