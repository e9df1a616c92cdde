"""muster gives the rows that a real PuppetDB gave, for the same facts, catalogs and reports."""

from muster_model.catalog import CatalogContent, ref_of
from muster_model.puppetdb.queries import Query, read_query
from muster_orchestrator.puppet.handover import ImportedNode, import_node
from muster_orchestrator.puppetdb.answers import answer_query
from muster_orchestrator.trust.members import retire_node
from muster_proto.errors import Refused
from tests.support.puppetdb.recorded import QUERIES, canonical, comparable_rows, read_answers, read_queries
from tests.support.puppetdb.sample_fleet import RELEASE, RETIRED, SECONDS, VERSION, containment, sample_nodes

STATUSES = {"success": "changed", "noop": "pending", "failure": "failed", "skipped": "skipped"}
DIFFERENCES = {
    "muster holds no packages": ["packages {}", "package_inventory {}"],
    "muster drops the facts of a retired node": [
        "fact_paths {}",
        'environments { facts { name = "cpus" and value = 4 } }',
    ],
    "PuppetDB's patterns miss an event's values": [
        'events[certname, status] { new_value ~ "^1" }',
        'events[certname, status] { new_value ~ "22" }',
    ],
}


def outcome_of(change):
    status, reference = STATUSES[change.status], f"{change.kind}[{change.title}]"
    event = {"property": change.property, "previous": change.old, "desired": change.new, "status": status}
    return {
        "ref": reference,
        "status": status,
        "cause": "drift" if change.corrective else None,
        "message": change.message,
        "file": "/code/init.pp",
        "line": len(change.title),
        "path": ["Stage[main]", f"Class[{change.within}]"],
        "events": [event] if change.property else [],
    }


def load(ledger):
    cipher = ledger.context.cipher
    for node in sample_nodes():
        ledger.enrol(node.name, **node.extensions)
        if not node.resources:
            ledger.write(import_node, cipher, ImportedNode(node.name, node.at, node.environment, node.facts, {}, []))
            continue
        edges = [{"source": ref_of(outer), "target": ref_of(inner)} for outer, inner in containment(node)]
        content = CatalogContent({"resources": node.resources, "edges": edges}, node.exports)
        code = {"environment": node.environment, "version": VERSION}
        ledger.compile(node.name, content=content, facts=node.facts, at=node.at, **code)
        for run in node.runs:
            outcomes = list(map(outcome_of, run.changes))
            counts = {"drift": sum(each.corrective for each in run.changes)}
            counts["pending"] = sum(each.status == "noop" for each in run.changes)
            body = {"resources": outcomes, "counts": counts, "seconds": SECONDS, "noop": run.noop}
            ledger.report(node.name, run.status, body=body, run=run.id, at=run.at, release=f"Puppet {RELEASE}", **code)
    ledger.write(retire_node, cipher, RETIRED)


def as_compared(query, rows):
    """The rows in any order, and the order of the values that the query orders by."""
    if rows is None:
        return None
    order = [name for name, _ in Query.of(read_query(query)).order]
    return sorted(map(canonical, rows)), [[row.get(name) for name in order] for row in rows]


def test_each_query_gives_puppetdbs_rows_and_a_mistake_is_refused(ledger):
    def ask(query):
        try:
            return comparable_rows(ledger.read(answer_query, ledger.context.cipher, query))
        except Refused:
            return None

    load(ledger)
    recorded = read_answers()
    assert list(recorded) == read_queries()
    mistakes = QUERIES.read_text().partition("# Mistakes\n")[2].partition("\n\n")[0].splitlines()
    assert {(recorded[query], ask(query)) for query in mistakes} == {(None, None)}
    # PuppetDB also fails on some queries that its manual allows, and muster answers those.
    compared = {query: rows for query, rows in recorded.items() if rows is not None}
    differing = {
        query for query, rows in compared.items() if as_compared(query, ask(query)) != as_compared(query, rows)
    }
    assert differing == {query for queries in DIFFERENCES.values() for query in queries}
    assert len(compared) - len(differing) > 340
