import time

import pytest

from muster_model.actions import Result
from muster_orchestrator.actions.orders import claim_order
from muster_orchestrator.actions.results import store_result
from muster_orchestrator.dashboard.parameter_fields import field_for
from muster_orchestrator.jobs.driver import step
from muster_orchestrator.jobs.store import require_job

pytestmark = pytest.mark.parametrize("context", ["sqlite"], indirect=True)


def test_output_is_shown_only_to_those_with_the_right_to_act(visitor, ledger, context):
    ledger.enrol("web")
    visitor.sign_in("admin")
    assert "which your token lacks" in visitor.words("/jobs/command?q=web")
    assert visitor.submit("/actions/command", target="web", command="id").status_code == 403
    visitor.sign_in("operator", may_act=True)
    assert "Write the command" in visitor.submit("/actions/command", target="web", command="").text
    assert visitor.submit("/actions/command", target="web", command="a\r\nb").headers["location"] == "/jobs/1"
    step(context, 1, time.time(), time.time())
    key = ledger.read(require_job, 1)["key"]
    assert ledger.write(claim_order, context.cipher, key, "web").action.text == "a\nb"
    value = {"stdout": "from the node", "_error": {"msg": "from the node", "kind": "from the node"}}
    ledger.write(store_result, context.cipher, key, "web", Result(value))
    assert "from the node" in visitor.words("/jobs/1")
    visitor.sign_in("admin")
    assert "from the node" not in visitor.words("/jobs/1")


def test_a_schedule_is_listed_and_an_operator_removes_it(visitor, ledger):
    ledger.enrol("web")
    visitor.sign_in("operator")
    body = {"cron": "0 2 * * SUN", "window": 7200, "run": {"target": "web"}}
    visitor.post("/api/v1/schedules", json=body, headers={"Authorization": f"Bearer {visitor.token['token']}"})
    assert "0 2 * * SUN UTC, within 2 h" in visitor.words("/schedules")
    visitor.submit("/schedules/1/remove")
    assert "Nothing is scheduled" in visitor.words("/schedules")


def test_a_parameters_type_chooses_its_field(context):
    def field(text):
        found = field_for("a", {"type": text, "description": "", "sensitive": False, "default": None})
        return found.choices, found.is_structured, found.is_required

    assert field("Optional[Enum[a, 'b, c', \"d\"]]") == (["a", "b, c", "d"], False, False)
    assert field("Boolean") == (["true", "false"], False, True)
    assert field("Array[Enum[a]]") == ([], True, True)
    assert field("Stdlib::Port") == ([], False, False)
