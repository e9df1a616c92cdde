"""Signing in through a real provider: in a browser, on the command line, and with each thing wrong."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import httpx
import pytest
from joserfc import jwt
from joserfc.jwk import OctKey, RSAKey
from playwright.sync_api import expect, sync_playwright
from sqlalchemy import delete, select, update

from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.settings import Oidc, Settings
from muster_orchestrator.store import tables
from muster_orchestrator.trust.roles import Role, store_role
from muster_orchestrator.trust.tokens import create_token
from muster_orchestrator.usecases import signing_in
from muster_proto.errors import Refused
from muster_proto.runtime.settings import load_settings
from tests.support.commands import muster
from tests.support.provider import CLIENT_SECRET, running_provider
from tests.support.serving import served

ROLES = {"platform": ("admin",), "web-team": ("web", "not-defined"), "staff": ("viewer",)}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
VERIFIER, CHALLENGE = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk", "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with running_provider() as provider:
        oidc = Oidc(provider.url, "muster", CLIENT_SECRET, roles=ROLES, hours=2)
        context = bootstrap(Settings(state_dir=tmp_path_factory.mktemp("state"), oidc=oidc))
        with closing(context), served(context) as url:
            with context.database.write() as connection:
                store_role(connection, Role("web", "operator", environments=("web*",)), "tester")
            yield SimpleNamespace(provider=provider, context=context, url=url)


@pytest.fixture
def site(fleet):
    fleet.provider.claims, fleet.provider.forge = {}, None
    change(fleet, delete(tables.tokens), delete(tables.audit), delete(tables.sign_in_codes))
    with httpx.Client(base_url=fleet.url, trust_env=False, timeout=120) as fleet.web:
        yield fleet


def serve(site, **changes):
    """One more replica."""
    settings = replace(site.context.settings, oidc=replace(site.context.settings.oidc, **changes))
    return served(replace(site.context, settings=settings))


def change(site, *statements):
    with site.context.database.write() as connection:
        for statement in statements:
            connection.execute(statement)


def rows(site, table):
    with site.context.database.read() as connection:
        return connection.execute(select(table)).all()


def audited(site):
    return [(row.actor, row.action, row.subject) for row in rows(site, tables.audit)]


def way_back(site, person, start="/sign-in/oidc"):
    """The address to which the provider sends the browser."""
    at_provider = site.web.get(start).headers["location"]
    return site.web.post(at_provider, data={"sub": person}).headers["location"]


def code_on(page):
    return re.search(r"<code>([A-Z0-9-]{19})</code>", page.text)[1]


def assert_refused(site, answer, reason, status=403):
    assert (answer.status_code, rows(site, tables.tokens), rows(site, tables.sign_in_codes)) == (status, [], [])
    assert reason in re.search(r'role="alert">(.*)</p>', answer.text)[1].replace("&#39;", "'")
    assert site.web.get("/jobs").headers["location"].startswith("/sign-in")


def test_a_person_signs_in_with_a_phone_s_browser_and_out_again(site):
    expect.set_options(timeout=120_000)
    with (
        sync_playwright() as tools,
        tools.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET) as opened,
    ):
        page = opened.new_page(viewport={"width": 360, "height": 720})
        page.set_default_timeout(120_000)
        # The provider's page names a style sheet on the internet.
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        page.goto(f"{site.url}/jobs")
        expect(page.get_by_role("link", name="Sign in with single sign-on")).to_be_focused()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.keyboard.press("Enter")
        page.get_by_role("button", name="admin", exact=True).click()
        expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
        [token] = rows(site, tables.tokens)
        assert (token.name, token.role, round(token.expires_at - token.created_at)) == (
            "admin@example.com",
            "admin",
            7200,
        )
        page.set_viewport_size({"width": 1200, "height": 800})
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("API token")).to_be_visible()
    assert rows(site, tables.tokens) == []
    assert audited(site) == [("admin@example.com", action, "dashboard") for action in ("sign in", "sign out")]


def test_the_command_line_signs_in_by_a_code_from_a_browser_elsewhere(site, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("MUSTER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    command, pipe = [sys.executable, "-m", "muster", "login", site.url], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as login:
        address = next(line.strip() for line in login.stdout if site.url in line)
        code = code_on(site.web.get(way_back(site, "web", address)))
        said, complaint = login.communicate(f"mistyped\n{code.lower()}\n")
    assert "The code is mistyped" in complaint
    assert "Signed in as web@example.com (viewer,web)" in said
    assert site.web.get("/jobs").status_code == 303
    [saved] = (tmp_path / ".config/muster/sign-ins").iterdir()
    token = saved.read_text()
    assert (saved.stat().st_mode & 0o777, token in said) == (0o600, False)

    me = json.loads(muster("whoami", "--json").stdout)
    assert (me["name"], me["roles"]) == ("web@example.com", ["viewer", "web"])
    assert muster("nodes").exit_code == 0
    assert muster("tokens", "list").exit_code == 1
    assert muster("logout").stdout == "Signed out.\n"
    assert "muster login" in muster("whoami").stderr
    saved.write_text(token)
    assert "Your sign-in has ended" in muster("nodes").stderr
    assert [(actor, action) for actor, action, _ in audited(site)] == [
        ("web@example.com", action) for action in ("get sign-in code", "sign in", "denied", "sign out")
    ]


def test_a_code_works_once_for_a_while_and_only_for_the_command_that_asked(site):
    def redeem(code, verifier=VERIFIER):
        return site.web.post("/api/v1/sign-in", json={"code": code, "verifier": verifier}).status_code

    code, late = (code_on(site.web.get(way_back(site, "admin", f"/sign-in/oidc?challenge={CHALLENGE}"))) for _ in "12")
    assert [redeem(code, "x" * 43), redeem(code), redeem(code)] == [403, 201, 403]
    change(site, update(tables.sign_in_codes).values(expires_at=time.time()))
    assert redeem(late) == 403


def test_another_replica_finishes_a_sign_in_and_an_admin_can_end_it(site):
    with serve(site, dashboard_url=site.url) as other:
        code = code_on(site.web.get(way_back(site, "admin", f"/sign-in/oidc?challenge={CHALLENGE}")))
        made = site.web.post(f"{other}/api/v1/sign-in", json={"code": code, "verifier": VERIFIER}).json()
        assert site.web.get(way_back(site, "web").replace(site.url, other)).headers["location"] == "/"
        assert site.web.get(f"{other}/jobs").status_code == 200
    [key] = [row.id for row in rows(site, tables.tokens) if row.name == "web@example.com"]
    assert site.web.delete(f"/api/v1/tokens/{key}", headers={"Authorization": f"Bearer {made['token']}"}).is_success
    assert site.web.get("/jobs").status_code == 303


def test_a_person_with_no_mapped_group_is_turned_away_and_that_is_audited(site):
    assert_refused(site, site.web.get(way_back(site, "guest")), "none of your groups has a role")
    assert audited(site) == [("guest@example.com", "denied", "sign in")]


@pytest.mark.parametrize(
    ("claims", "reason"),
    [
        ({"nonce": "another"}, "'nonce'"),
        ({"nonce": None}, "'nonce'"),
        ({"aud": "another"}, "'aud'"),
        ({"aud": ["muster", "another"], "azp": "another"}, "'azp'"),
        ({"iss": "http://127.0.0.1:1"}, "'iss'"),
        ({"exp": 1_000_000_000}, "expired"),
        ({"exp": None}, "'exp'"),
        ({"email_verified": False}, "has not verified"),
        ({"email": "two\nlines"}, "no usable email"),
        ({"groups": None, "sub": "web"}, "of different people"),
    ],
)
def test_an_id_token_with_a_wrong_claim_is_refused(site, claims, reason):
    site.provider.claims = claims
    assert_refused(site, site.web.get(way_back(site, "admin")), reason)


def unsigned(header, claims):
    parts = (json.dumps(part).encode() for part in (header | {"alg": "none"}, claims))
    return "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)


@pytest.mark.parametrize(
    "forge",
    [
        lambda header, claims: jwt.encode(header, claims, RSAKey.generate_key(2048)),
        lambda header, claims: jwt.encode(header | {"alg": "HS256"}, claims, OctKey.import_key(CLIENT_SECRET)),
        unsigned,
        lambda header, claims: "nonsense",
    ],
    ids=["another key", "the client's secret", "no signature", "no token"],
)
def test_so_is_one_that_the_provider_s_key_did_not_sign(site, forge):
    site.provider.forge = forge
    assert_refused(site, site.web.get(way_back(site, "admin")), "The provider's ID token")


def test_an_answer_counts_only_in_the_browser_that_asked_with_its_state_and_in_time(site, monkeypatch):
    earlier, back = way_back(site, "admin"), way_back(site, "admin")
    for address in (earlier, re.sub("state=[^&]*", "", back)):
        assert_refused(site, site.web.get(address), "not the answer to the sign-in that this browser began")
    site.web.cookies.clear()
    assert_refused(site, site.web.get(back), "no sign-in under way")
    at_provider = httpx.URL(site.web.get("/sign-in/oidc").headers["location"])
    denied = {"state": at_provider.params["state"], "error": "<b>denied"}
    assert_refused(site, site.web.get("/sign-in/callback", params=denied), "did not sign you in: &lt;b&gt;denied")
    monkeypatch.setattr(signing_in, "time", SimpleNamespace(time=lambda: time.time() - 601))
    back = way_back(site, "admin")
    monkeypatch.undo()
    assert_refused(site, site.web.get(back), "took too long")


def test_claims_that_the_id_token_lacks_come_from_the_user_info_and_no_secret_is_logged(site, logged):
    site.provider.claims = {"groups": None, "email": None}
    assert_refused(site, site.web.get(way_back(site, "unverified")), "has not verified")
    answer = site.web.get(way_back(site, "web", "/sign-in/oidc?next=//elsewhere.example.com"))
    assert (answer.headers["location"], rows(site, tables.tokens)[0].role) == ("/", "viewer,web")
    assert [each["event"] for each in logged] == ["sign_in_refused", "mapped_roles_not_defined"]
    kept = repr([logged, rows(site, tables.audit), rows(site, tables.tokens), site.context.settings])
    assert not [secret for secret in (CLIENT_SECRET, *site.provider.secrets) if secret in kept]


def test_a_provider_that_is_set_up_wrongly_is_named_and_tokens_still_work(site):
    with serve(site, client_secret="wrong") as url:
        assert_refused(site, site.web.get(way_back(site, "admin", f"{url}/sign-in/oidc")), "invalid_client")
    with serve(site, issuer=f"{site.provider.url}/") as url:
        assert_refused(site, site.web.get(f"{url}/sign-in/oidc"), "The provider calls itself", 503)
        with site.context.database.write() as connection:
            token = create_token(connection, "api", "robot", "viewer", "tester")["token"]
        assert site.web.post(f"{url}/sign-in", data={"token": token}).headers["location"] == "/"
        assert site.web.delete(f"{url}/api/v1/sign-in", headers={"Authorization": f"Bearer {token}"}).status_code == 400
        assert len(rows(site, tables.tokens)) == 1


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('issuer = "https://id.example.com"', "go together"),
        ('issuer = "http://id.example.com"\nclient_id = "m"\nroles.a = ["admin"]', "must be an https:// URL"),
        ('roles.a = "admin"', "oidc.roles.a must be a list"),
        ("hours = 0", "more than 0"),
    ],
)
def test_faulty_settings_are_refused(tmp_path, text, complaint):
    (tmp_path / "orchestrator.toml").write_text(f"[oidc]\n{text}")
    with pytest.raises(Refused, match=complaint):
        load_settings(Settings, tmp_path / "orchestrator.toml", {})
