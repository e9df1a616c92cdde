from contextlib import closing

import httpx
import jsonschema
import pytest

from muster_orchestrator.inventory.freezes import freeze
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.trust.tokens import create_token
from tests.support.ledger import changed, resource

on_sqlite = pytest.mark.parametrize("context", ["sqlite"], indirect=True)


@pytest.fixture
def api(ledger, serve_replica):
    token = ledger.write(create_token, "api", "admin", "admin", "tester")["token"]
    headers = {"Authorization": f"Bearer {token}"}
    with closing(
        httpx.Client(base_url=f"{serve_replica()}/api/v1", headers=headers, trust_env=False, timeout=120)
    ) as client:
        yield client


def is_described(schema):
    """A name among the components, or a list of such. A bare object describes nothing."""
    return "$ref" in schema or "$ref" in schema.get("items", {})


@on_sqlite
def test_every_route_describes_its_reply_and_its_errors(api):
    paths = api.get("/openapi.json").json()["paths"]
    undescribed = []
    for path, methods in paths.items():
        for method, operation in methods.items():
            assert {"4XX", "503"} < operation["responses"].keys()
            for status, reply in operation["responses"].items():
                content = reply.get("content", {"application/json": {}})
                if "application/json" in content and not is_described(content["application/json"].get("schema", {})):
                    undescribed.append(f"{method} {path} {status}")
    assert len(paths) > 40
    assert undescribed == []


@on_sqlite
def test_no_listing_has_items_of_unknown_shape(api):
    schemas = api.get("/openapi.json").json()["components"]["schemas"]
    listings = {name: each["properties"] for name, each in schemas.items() if "next" in each.get("properties", ())}
    assert len(listings) > 10
    assert [name for name, keys in listings.items() if not is_described(keys["items"])] == []


def test_replies_are_as_they_are_described(api, ledger):
    ledger.enrol("web")
    ledger.deploy({"manifests/site.pp": ""}, Options())
    ledger.compile("web", [resource("File", "/a", mode="0644")], exports=[resource("Host", "web")], files=["a.pp"])
    ledger.report("web", "changed", [changed("File[/a]", "drift")])
    ledger.write(freeze, ["web"], "a test", "tester")
    document = api.get("/openapi.json").json()
    checked = []
    for path, methods in document["paths"].items():
        url = path.removeprefix("/api/v1").replace("{name}", "web").replace("{number}", "1")
        if "get" in methods and path.startswith("/api/v1") and "{" not in url:
            reply = api.get(url, params={"resource": "File[/a]"})
            described = methods["get"]["responses"]["200" if reply.is_success else "4XX"]["content"]
            if "application/json" in described:
                schema = described["application/json"]["schema"] | {"components": document["components"]}
                jsonschema.validate(reply.json(), schema)
                checked.append(reply.status_code)
    assert checked.count(200) >= 20


@on_sqlite
def test_a_jobs_options_come_back_in_the_form_that_they_were_stored_in(api, ledger):
    ledger.enrol("web")
    assert '"pause":0,"max_failures":null,"timeout":1800.0' in api.post("/jobs", json={"target": "web"}).text
