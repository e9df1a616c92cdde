"""What the API says of a database. A later release must still say all of it."""

from contextlib import contextmanager

import httpx

from tests.support.serving import served

# Opening a database adds to its audit log, so only the first entries are read.
ROUTES = (
    "/audit?after=8",
    *("/nodes", "/nodes/web1", "/nodes/web1/facts", "/nodes/web1/catalog", "/reports", "/reports/1", "/freezes"),
    *("/jobs", "/jobs/2/nodes", "/jobs/2/results", "/jobs/2/output", "/schedules"),
    *("/runbook-runs", "/runbook-runs/1/steps", "/runbook-runs/1/result"),
    *("/deploys", "/environments", "/groups", "/pins", "/filebucket"),
    *("/tokens", "/roles", "/protections", "/approvals"),
)


@contextmanager
def api(context, token):
    with served(context) as url:
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=f"{url}/api/v1", headers=headers, trust_env=False, timeout=60) as client:
            yield client


def replies(client, routes=ROUTES):
    return {route: client.get(route).raise_for_status().json() for route in routes}


def holds(now, then):
    """Whether all that an answer of the API said is still said."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then
