import time

import pytest
from sqlalchemy import select

from muster_orchestrator import retention
from muster_orchestrator.retention import DAY, apply_retention
from muster_orchestrator.store import dead_letters
from muster_orchestrator.store.dead_letters import Letter, add_letters
from muster_orchestrator.store.tables import dead_letters as letters
from muster_orchestrator.store.tables import resource_names
from tests.support.ledger import changed, resource


def column(ledger, wanted):
    return sorted(ledger.read(lambda connection: connection.scalars(select(wanted)).all()))


def test_a_resources_name_goes_once_no_catalog_change_or_drift_refers_to_it(ledger):
    ledger.enrol("web")
    ledger.compile("web", [resource("File", title) for title in ("/kept", "/gone", "/changed", "/drifted")])
    ledger.report("web", "changed", [changed("File[/changed]"), changed("File[/drifted]", "drift", "pending")])
    ledger.compile("web", [resource("File", "/kept")])
    list(apply_retention(ledger.context, time.time() + DAY))
    assert column(ledger, resource_names.c.title) == ["/changed", "/drifted", "/kept"]
    list(apply_retention(ledger.context, time.time() + 100 * DAY))
    assert column(ledger, resource_names.c.title) == ["/kept"]
    ledger.compile("web", [resource("File", "/gone")])
    assert ledger.select("resource = File[/go*]") == ["web"]


def test_a_part_that_fails_holds_up_no_other(ledger, monkeypatch):
    ledger.enrol("web")
    ledger.compile("web", [resource("File", "/gone")])
    ledger.compile("web", [])
    monkeypatch.setattr(retention, "_drop_history", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        list(apply_retention(ledger.context, time.time() + DAY))
    assert column(ledger, resource_names.c.title) == []


def test_neither_age_nor_a_flood_of_refused_messages_drops_one_that_met_a_fault(ledger, monkeypatch):
    monkeypatch.setattr(dead_letters, "MOST_REFUSED", 2)
    for name, refused in (("a report", False), ("junk 1", True), ("junk 2", True), ("junk 3", True)):
        ledger.write(
            add_letters, ledger.context.cipher, [Letter(b"", "muster.reports", "web", "Report", refused, name)]
        )
    assert column(ledger, letters.c.reason) == ["a report", "junk 2", "junk 3"]
    list(apply_retention(ledger.context, time.time() + 100 * DAY))
    assert column(ledger, letters.c.reason) == ["a report"]
