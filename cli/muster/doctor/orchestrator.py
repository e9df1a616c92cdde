"""Checks an orchestrator's keys, database and broker, whether or not it is running."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import httpx
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from muster.doctor.broker import TIMEOUT_SECONDS, check_broker
from muster.doctor.findings import Finding
from muster.doctor.git import check_git
from muster.doctor.mounts import check_mounts
from muster.doctor.trust import check_ca, check_clock, check_credentials
from muster_orchestrator.bus.broker_admin import management_client
from muster_orchestrator.inventory.nodes import active_nodes
from muster_orchestrator.settings import Settings
from muster_orchestrator.store.database import Database
from muster_orchestrator.trust.authority import Authority
from muster_proto.errors import FleetError, Refused
from muster_proto.pki.credentials import Credentials
from muster_proto.runtime.settings import load_settings


def check_orchestrator(config: Path | None) -> Iterator[Finding]:
    settings = load_settings(Settings, config)
    yield _check_database(settings)
    if settings.fileserver_conf:
        yield from check_mounts(settings.fileserver_conf, settings.state_dir)
    if settings.git.url:
        yield from check_git(settings.git, settings.state_dir)
    try:
        if Authority.load(settings.state_dir) is None:
            raise Refused(f"There is no CA in {settings.state_dir}. Run `muster init`, or restore the folder.")
        credentials = Credentials.load(settings.state_dir / "identity")
    except Refused as error:
        yield Finding("certificate", "failed", str(error))
        return
    yield check_credentials(credentials)
    yield check_ca(credentials)
    yield from check_broker(settings.broker, credentials)
    for spare in ("", *settings.spare_broker_admins):
        try:
            with closing(management_client(settings, spare)) as api:
                yield from _check_management(api)
        except FleetError as error:
            yield Finding("management", "failed", str(error))


def _check_database(settings: Settings) -> Finding:
    try:
        url = make_url(settings.database_url)
    except (ArgumentError, ValueError):
        return Finding(
            "database", "failed", "The `database` setting is not a URL such as postgresql://user@host/muster"
        )
    if url.get_backend_name() == "sqlite":
        place = url.database or ""
        if not Path(place).exists():
            return Finding("database", "failed", f"{place} is missing")
    else:
        place = f"{url.database} on {url.host or 'this host'}"
        url = url.update_query_dict({"connect_timeout": str(TIMEOUT_SECONDS)})
    try:
        with closing(Database(url.render_as_string(hide_password=False))) as database, database.read() as connection:
            count = len(active_nodes(connection))
    except FleetError as error:
        return Finding("database", "failed", str(error))
    except DBAPIError as error:
        return Finding("database", "failed", f"{place}: {str(error.orig).splitlines()[0]}")
    return Finding("database", "ok", f"{place} answers. Nodes in it: {count:,}")


def _check_management(api: httpx.Client) -> Iterator[Finding]:
    try:
        login = api.get("/api/whoami", timeout=TIMEOUT_SECONDS)
        yield check_clock(login.headers.get("Date"), "the broker")
        if login.status_code == 401 or "administrator" not in login.raise_for_status().json()["tags"]:
            trouble = "refuses the login, or finds it without the administrator tag"
        elif not api.get("/api/health/checks/alarms", timeout=TIMEOUT_SECONDS).is_success:
            trouble = "says that the broker is short of memory or disk, and has blocked publishers"
        else:
            yield Finding("management", "ok", f"{api.base_url} takes the login, and has no alarm")
            return
    except httpx.TransportError as error:
        trouble = f"does not answer: {error}"
    except (httpx.HTTPError, ValueError, KeyError, TypeError):
        trouble = "does not answer as RabbitMQ's management API does"
    yield Finding("management", "failed", f"{api.base_url} {trouble}")
