import re
import time

import pytest
from sqlalchemy import select, update

from muster_orchestrator.dashboard import app
from muster_orchestrator.store import tables
from muster_orchestrator.store.database import fetch_rows
from muster_orchestrator.store.rows import AuditRow, JobRow
from muster_orchestrator.trust.tokens import revoke_token

pytestmark = pytest.mark.parametrize("context", ["sqlite"], indirect=True)

ROUTES = [
    (method, re.sub(r"{\w+}", "1", route.path.replace("{verdict}", "approve")))
    for pages in app.PAGES
    for route in pages.router.routes
    for method in route.methods
    if not route.path.startswith("/sign-in")
]


def audited(ledger):
    return [(row["actor"], row["action"]) for row in ledger.read(fetch_rows, AuditRow, select(tables.audit))][1:]


def jobs(ledger):
    return ledger.read(fetch_rows, JobRow, select(tables.jobs))


def test_every_route_asks_for_a_sign_in(visitor):
    for method, path in ROUTES:
        assert visitor.request(method, path).headers["location"].startswith("/sign-in"), path


def test_every_form_needs_its_sessions_key(visitor):
    visitor.sign_in("admin")
    for path in (path for method, path in ROUTES if method == "POST"):
        assert [visitor.post(path, data={"form_key": key}).status_code for key in ("", "é")] == [403, 403], path


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://127.0.0.1:81"},
        {"Origin": "null"},
    ],
)
def test_a_form_from_elsewhere_is_refused_even_with_the_key(visitor, ledger, headers):
    ledger.enrol("web")
    visitor.sign_in("operator")
    assert visitor.submit("/jobs", headers, target="web").status_code == 403
    assert visitor.post("/sign-in", data={"token": visitor.token["token"]}, headers=headers).status_code == 403
    assert not jobs(ledger)
    assert visitor.submit("/jobs", {"Origin": str(visitor.base_url)}, target="web").headers["location"] == "/jobs/1"


def test_a_wrong_token_or_a_join_token_signs_nobody_in(visitor, context):
    for token in ("", "nonsense", context.join_token().partition(".")[0]):
        answer = visitor.post("/sign-in", data={"token": token})
        assert (answer.status_code, "set-cookie" in answer.headers) == (403, False)


def test_signing_in_leads_on_to_this_site_only(visitor):
    assert visitor.get("/nodes?q=a+b").headers["location"] == "/sign-in?next=%2Fnodes%3Fq%3Da%2Bb"
    assert visitor.sign_in("viewer", next="/nodes?q=a+b").headers["location"] == "/nodes?q=a+b"
    for elsewhere in ("//example.com", "/\\example.com", "/\t/example.com", "https://example.com"):
        assert visitor.sign_in("viewer", next=elsewhere).headers["location"] == "/"


def test_a_session_holds_on_another_replica_until_it_is_ended_on_either(visitor, visit_replica):
    visitor.sign_in("viewer")
    other = visit_replica()
    other.cookies = dict(visitor.cookies)
    assert "the-viewer" in other.words("/")
    other.submit("/sign-out")
    assert visitor.cookies
    assert visitor.get("/").headers["location"] == "/sign-in"


def test_a_session_ends_with_its_token_or_its_time(visitor, ledger):
    visitor.sign_in("viewer")
    ledger.write(revoke_token, visitor.token["id"])
    assert visitor.get("/").status_code == 303
    visitor.sign_in("viewer")
    ledger.write(lambda connection: connection.execute(update(tables.sessions).values(expires_at=time.time())))
    assert visitor.get("/").status_code == 303


def test_a_damaged_cookie_is_no_session(visitor):
    visitor.sign_in("viewer")
    ((name, value),) = visitor.cookies.items()
    for damaged in ("", "zz", "01", "02" + value[2:], value[:-2]):
        visitor.cookies = {name: damaged}
        assert visitor.get("/").status_code == 303


def test_behind_an_https_proxy_the_cookie_is_secure_and_bound_to_the_host(visitor):
    visitor.headers["X-Forwarded-Proto"] = "https"
    cookie, *attributes = visitor.sign_in("admin").headers["set-cookie"].split("; ")
    assert cookie.startswith("__Host-")
    assert {"HttpOnly", "Secure", "SameSite=lax", "Max-Age=43200"} <= set(attributes)
    page = visitor.get("/", headers={"Cookie": cookie})
    assert page.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
    assert visitor.token["token"].rpartition("_")[2] not in cookie + page.text


def test_actions_have_the_apis_roles_and_audit_log(visitor, ledger):
    ledger.enrol("web")
    visitor.sign_in("viewer")
    assert "Run now" not in visitor.words("/nodes/web")
    assert "needs the operator role" in visitor.submit("/jobs", target="web").text
    visitor.sign_in("operator")
    assert "needs the admin role" in visitor.submit("/enrolments/new/approve").text
    assert "A batch must be a number" in visitor.submit("/jobs", target="web", batch="0").text
    visitor.submit("/jobs", target="web", noop="on", canary="1", tags="ssh, ntp", pause="")
    assert audited(ledger) == [
        ("the-viewer", "sign in"),
        ("the-viewer", "denied"),
        ("the-operator", "sign in"),
        ("the-operator", "denied"),
        ("the-operator", "run"),
    ]
    assert [(job["options"]["noop"], job["options"]["tags"]) for job in jobs(ledger)] == [(True, ["ssh", "ntp"])]
