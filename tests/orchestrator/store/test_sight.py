"""What a limited role reads, on both databases."""

import re

import pytest
from sqlalchemy import func, select

from muster_orchestrator.store.sight import Sight, narrowed
from muster_orchestrator.store.tables import metadata
from tests.orchestrator.api.test_access import ROUTES, address
from tests.support.teams import two_teams

QUERIES = [
    *(f"{entity} {{}}" for entity in ("nodes", "inventory", "facts", "factsets", "fact_contents", "fact_paths")),
    *(f"{entity} {{}}" for entity in ("resources", "catalogs", "edges", "reports", "events", "environments")),
    "resources[title, count()] { group by title }",
    "resources { exported = true }",
    "facts[value] { name = 'role' }",
    "nodes { node_state = 'any' }",
    "resources[title] { title ~ '^/' }",
]
SUBQUERIES = [
    "nodes { certname in facts[certname] { name = 'rival' } }",
    "resources { type in resources[type] { title = '/rival' } }",
    "facts { name in facts[name] { certname = 'rival1' } }",
]


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def teams(request, tmp_path_factory):
    database = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else ""
    with two_teams(tmp_path_factory.mktemp("teams"), database=database) as made:
        made.lead, made.root = made.holder("lead"), made.holder("root")
        yield made


def rows(holder, query):
    return holder.api("POST", "/query", {"query": query})["rows"]


@pytest.mark.slow
def test_each_listing_and_page_works_and_has_nothing_of_the_other_team(teams):
    reads = [route for route, who in ROUTES.items() if route.startswith("GET") and "lead" in who]
    for route in reads:
        own, whole = (holder.get(address(route)) for holder in (teams.lead, teams.root))
        assert (route, own.status_code, "rival" in own.text) == (route, whole.status_code, False)
        assert "web1" in own.text or "web1" not in whole.text, route


def test_queries_find_only_the_roles_nodes(teams):
    for query in QUERIES:
        whole = rows(teams.root, query)
        assert rows(teams.lead, query) == [row for row in whole if not re.search("rival|pp_role", str(row))], query
        assert "rival" in str(whole) or query == "edges {}"


def test_a_subquery_or_a_count_tells_nothing_of_other_nodes(teams):
    for query in SUBQUERIES:
        assert (rows(teams.lead, query), bool(rows(teams.root, query))) == ([], True), query
    assert rows(teams.lead, "nodes[count()] {}") == [{"count": 1}]
    assert teams.lead.get("/pdb/query/v4/nodes?include_total=true&limit=1").headers["X-Records"] == "1"
    assert teams.lead.get("/pdb/query/v4/fact-names").json() == ["role", "trusted", "web"]
    assert sum(teams.lead.api("GET", "/status")["nodes"].values()) == 1


def test_a_target_and_its_hints_know_of_no_other_node(teams):
    for target in ("not name = web1", "group = rivals", "facts.rival", "resource = File[/rival]"):
        assert teams.lead.api("POST", "/nodes/search", {"target": target})["total"] == 0
        assert teams.root.api("POST", "/nodes/search", {"target": target})["total"] == 1
    for slip in ("rivl1", "facts.rivl = true", "facts.role = rivl", "resource = File[/rivl]", "environment = rivl"):
        own, whole = (each.post("/api/v1/jobs", json={"target": slip}).text for each in (teams.lead, teams.root))
        assert ("rival" in own, "rival" in whole) == (False, True), slip


def test_another_teams_thing_is_not_found_by_its_name_or_number(teams):
    paths = ["/nodes/rival1", "/nodes/rival1/facts", "/nodes/rival1/catalog", "/nodes/rival1/why", "/reports/2"]
    paths += ["/jobs/2", "/jobs/3", "/plans/2", "/runbook-runs/2"]
    only_api = ["/jobs/2/results", "/jobs/2/output", "/jobs/3/nodes", "/deploys/2", "/deploys/4", "/plans/2/nodes"]
    only_api += ["/runbook-runs/2/steps", "/approvals/2", "/filebucket/2/content"]
    for path in [*paths, *(f"/api/v1{each}" for each in paths + only_api)]:
        assert (path, teams.lead.get(path).status_code, teams.root.get(path).status_code) == (path, 404, 200)


def test_the_audit_log_has_the_entries_of_the_roles_jobs_and_code(teams):
    entries = teams.lead.api("GET", "/audit")["items"]
    assert {("command", "web1"), ("deploy", "web")} <= {(each["action"], each["subject"]) for each in entries}
    assert "rival" not in str(entries)


def test_a_table_with_no_rule_is_empty_and_the_filter_ends_with_its_block(teams):
    def count(connection, name):
        return connection.scalar(select(func.count()).select_from(metadata.tables[name]))

    names = ("tokens", "roles", "certificates", "nodes")
    with teams.context.database.read() as connection:
        with narrowed(connection, Sight(frozenset(["web1", "it's 100% odd"]), frozenset(["a'b%"]), "c'd%")):
            assert [count(connection, name) for name in (*names, "schedules", "deploys")] == [0, 0, 0, 1, 0, 0]
        assert all(count(connection, name) > 1 for name in names)
