import html
import re

import pytest

from muster_orchestrator.store.groups import live_version, read_groups

pytestmark = pytest.mark.parametrize("context", ["sqlite"], indirect=True)
WEB = {"name": "<b>web<b>", "rule": "facts.role = web", "classes": "web:\r\n  key: !secret hunter2"}


@pytest.fixture
def operator(ledger, visitor):
    ledger.enrol("web1", "db1")
    ledger.deploy({"manifests/site.pp": ""})
    for name in ("web1", "db1"):
        ledger.compile(name, facts={"role": name[:-1]})
    visitor.sign_in("operator")
    return visitor


def test_a_group_is_made_shown_edited_and_removed_and_its_secret_is_never_shown(ledger, operator):
    page = operator.submit("/groups", **WEB).headers["location"]
    assert "1 node" in operator.words(page)
    assert "&lt;b&gt;web&lt;b&gt; facts.role = web web 1" in operator.words("/groups")
    assert "(in no group)" in operator.words("/")
    assert "&lt;b&gt;web" in operator.words("/nodes/web1/groups")
    form = operator.get(page.replace("show", "edit")).text
    assert "hunter2" not in form + operator.get(page).text

    classes = html.unescape(re.search(r'name="classes"[^>]*>([^<]*)', form)[1])
    assert operator.submit("/groups", **WEB | {"classes": classes, "rule": "*"}, editing="yes").status_code == 303
    stored = ledger.read(read_groups, ledger.context.cipher, ledger.read(live_version)).groups[WEB["name"]]
    assert (stored.rule, stored.classes) == ("*", {"web": {"key": {"$secret": "hunter2"}}})
    operator.submit("/groups", **WEB, editing="yes", remove="yes")
    assert "There is no group yet" in operator.words("/groups")


def test_a_refused_form_keeps_what_was_typed(operator):
    answer = operator.submit("/groups", **WEB | {"rule": "role = web"})
    assert (answer.status_code, "a rule tests name" in answer.text, 'value="role = web"' in answer.text) == (400, 1, 1)
    operator.submit("/groups", **WEB)
    assert operator.submit("/groups", **WEB).status_code == 409


def test_a_conflict_is_shown_before_any_node_meets_it(operator):
    for name in ("a", "b"):
        operator.submit("/groups", name=name, rule="web*", variables=f"x: {name}")
    assert "the group 'a' and the group 'b' differ on it" in html.unescape(operator.words("/groups"))


def test_a_node_is_pinned_to_a_branch_and_unpinned(operator):
    assert operator.submit("/pin", target="web1", environment="absent").status_code == 404
    operator.submit("/pin", target="web1", environment="production", seconds="3600", reason="a trial")
    assert "a trial" in operator.words("/groups")
    assert "pinned it to production until" in operator.words("/nodes/web1/groups")
    operator.submit("/unpin", target="web1")
    assert "a trial" not in operator.words("/groups")


def test_a_viewer_changes_nothing(visitor):
    visitor.sign_in("viewer")
    for path in ("/groups", "/plans/groups", "/pin", "/unpin"):
        assert visitor.submit(path, **WEB).status_code == 403
