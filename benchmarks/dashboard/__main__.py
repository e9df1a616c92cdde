"""Prints each page's median and slowest time, and how many series /metrics has for a small and a large fleet."""

import argparse
import statistics
import tempfile
import time
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
from sqlalchemy import func, select

from benchmarks.dashboard.history import History
from muster.local.fleet import LocalFleet
from muster.local.launch import example_code
from muster_orchestrator.inventory.causes import failure_causes
from muster_orchestrator.store.tables import reports
from tests.support.broker import SharedBroker
from tests.support.fleet import running_fleet
from tests.support.postgres import running_postgres

GOAL_MS = 300


def pages(fleet: LocalFleet, history: History) -> list[str]:
    node = f"/nodes/{history.names[0]}"
    with fleet.context.database.read() as connection:
        report = connection.scalar(select(func.max(reports.c.id)).where(reports.c.node == history.names[0]))
        causes = failure_causes(connection, fleet.context.stale_before())
    return [
        *("/", "/?range=7d&by=facts.datacenter", "/failures"),
        *("/nodes", "/nodes?state=unconverged&page=2", *(f"/nodes?cause={cause.key}" for cause in causes[:1])),
        "/nodes?q=web* and facts.os.name = Debian and class = nginx and status != failed",
        *(node + tab for tab in ("", "/facts", "/catalog", "/graph", "/graph?ref=Class[Apt]", "/why")),
        *("/reports", "/reports?status=failed", f"/reports/{report}"),
        *("/drift", "/drift?cause=flapping&range=7d", "/drift/resource?ref=File[/etc/ssh/sshd_config]"),
        *("/jobs", "/jobs/30", "/jobs/30?status=failed", "/jobs/new?q=*", "/jobs/new?state=unchanged"),
        *("/deploys", "/plans", "/plans/3", "/workers", "/enrolments"),
    ]


@contextmanager
def signed_in(fleet: LocalFleet) -> Iterator[httpx.Client]:
    config = tomllib.loads(fleet.operator_config.read_text())
    with httpx.Client(base_url=config["url"], trust_env=False, timeout=120) as browser:
        browser.post("/sign-in", data={"token": config["token"]})
        yield browser


def count_series(browser: httpx.Client) -> int:
    return sum(not line.startswith("#") for line in browser.get("/metrics").raise_for_status().text.splitlines())


def time_pages(browser: httpx.Client, orchestrator: psutil.Process, paths: list[str], repeats: int) -> float:
    """Gives the highest median. The orchestrator's CPU for each request is shown too, as load hardly changes it."""
    medians = []
    print(f"{'median':>9} {'slowest':>9} {'CPU':>9}  page")
    for path in paths:
        before = sum(orchestrator.cpu_times()[:2])
        times = [browser.get(path).raise_for_status().elapsed.total_seconds() * 1000 for _ in range(repeats)]
        cpu = (sum(orchestrator.cpu_times()[:2]) - before) * 1000 / repeats
        medians.append(statistics.median(times))
        print(f"{medians[-1]:6.0f} ms {max(times):6.0f} ms {cpu:6.0f} ms  {path}", flush=True)
    return max(medians)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.dashboard", description=__doc__)
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--reports", type=int, default=200_000)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    parser.add_argument("--serve", action="store_true", help="go on serving the large fleet until Ctrl-C")
    given = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="muster-dashboard-")))
        postgres = stack.enter_context(running_postgres()) if given.postgres else None
        (folder / "rabbitmq").mkdir()
        broker = SharedBroker(folder / "rabbitmq")
        stack.callback(broker.processes.stop_all)
        broker.start()

        @contextmanager
        def seeded(name: str, nodes: int, stored: int) -> Iterator[tuple[LocalFleet, History, httpx.Client]]:
            settings = {"database": postgres.new_database()} if postgres else {}
            with running_fleet(broker, folder / name, example_code(), agents=0, orchestrator=settings) as fleet:
                history = History(fleet.context, nodes)
                history.write(stored)
                with signed_in(fleet) as browser:
                    yield fleet, history, browser

        with seeded("small", 10, 200) as (_, _, browser):
            few = count_series(browser)
        fleet, history, browser = stack.enter_context(seeded("large", given.nodes, given.reports))
        orchestrator = fleet.processes.find("orchestrator")
        worst, many = time_pages(browser, orchestrator, pages(fleet, history), given.repeats), count_series(browser)
        print(
            f"{given.nodes:,} nodes, {given.reports:,} reports: the highest median is {worst:.0f} ms (goal {GOAL_MS})"
        )
        print(f"/metrics has {few} series with 10 nodes, and {many} with {given.nodes:,}")
        if given.serve:
            print(f"Serving {browser.base_url}. The token is in {fleet.operator_config}", flush=True)
            with suppress(KeyboardInterrupt):
                time.sleep(86_400)
    raise SystemExit(worst > GOAL_MS or few != many)


if __name__ == "__main__":
    main()
