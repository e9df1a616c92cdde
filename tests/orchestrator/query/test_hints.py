import pytest

from muster_orchestrator.query.selection import require_nodes
from muster_proto.errors import Refused
from tests.support.ledger import changed, resource

ADVICE = {
    "role = web": "Did you mean facts.role?",
    "os.name = Debian": "Did you mean facts.os.name?",
    "zone = a": "Did you mean trusted.pp_zone?",
    "fact.role = web": "Did you mean facts.role?",
    "stats = failed": "Did you mean status?",
    "colour = red": "For a fact, write facts.colour",
    "facts.os.nmae = Debian": "No node has the fact os.nmae. Did you mean facts.os.name?",
    "facts.os.name = debian": "Did you mean Debian?",
    "trusted.pp_zome = a": "Did you mean trusted.pp_zone?",
    "class = ngnix": "No catalog has the class ngnix. Did you mean nginx?",
    "resource = File[/etc/mtod]": "Did you mean File[/etc/motd]?",
    "environment = prodution": "Did you mean production?",
    "web1.exmaple.com": "Did you mean web1.example.com?",
}


@pytest.fixture
def fleet(ledger):
    ledger.enrol("web1.example.com", pp_zone="a")
    facts = {"role": "web", "os": {"name": "Debian"}}
    ledger.compile("web1.example.com", [resource("Class", "Nginx"), resource("File", "/etc/motd")], facts=facts)
    return ledger


def test_a_slip_in_a_query_gets_what_was_probably_meant(fleet):
    for query, advice in ADVICE.items():
        with pytest.raises(Refused) as refusal:
            fleet.read(require_nodes, query, 0)
        assert str(refusal.value).endswith(advice), query


def test_a_query_takes_the_states_that_the_dashboard_shows(fleet):
    fleet.report("web1.example.com", "changed", [changed("File[/etc/motd]", "drift")])
    for query in ("status = drifted", "state = drifted", "status = changed", "state = converged"):
        assert fleet.select(query) == ["web1.example.com"], query
    assert fleet.select("state = changed or state = unconverged") == []
