"""Fills a real fleet's database with a day in the life of simulated nodes."""

import hashlib
import random
import time
import uuid
from collections import Counter, defaultdict
from typing import Any

from sqlalchemy import Connection, insert, select, update

from benchmarks.dashboard import runs
from benchmarks.dashboard.machines import Machine, make_machines
from muster_model.catalog import CatalogContent
from muster_model.diff import catalog_changes
from muster_model.reads import ReadSet
from muster_orchestrator.catalogs.records import Compile, store_compile
from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.history import seal_report
from muster_orchestrator.inventory.reports import COUNTS, store_report
from muster_orchestrator.inventory.standing import Run
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import create_job
from muster_orchestrator.store import tables
from muster_orchestrator.store.database import chunks

HOUR = 3600


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class History:
    """Production must have been deployed. The first node is outsized: 1,000 resources, 600 facts and a long report."""

    def __init__(self, context: AppContext, nodes: int) -> None:
        self.context, self.now, self.chance = context, time.time(), random.Random(1)
        self.machines = make_machines(nodes, self.chance)
        self.names = [machine.name for machine in self.machines]
        with context.database.read() as connection:
            self.version: str = connection.execute(select(tables.environments.c.version)).scalar_one()

    def write(self, reports: int) -> None:
        for machines in chunks(self.machines, 500):
            with self.context.database.write() as connection:
                for machine in machines:
                    self._add_node(connection, machine)
        self._add_reports(-(-reports // len(self.machines)))
        with self.context.database.write() as connection:
            self._add_code(connection)
            self._add_jobs(connection)
            self._add_plans(connection)
            self._add_enrolments(connection)

    def _add_node(self, connection: Connection, machine: Machine) -> None:
        joined = {"enrolled_at": self.now - 900 * HOUR, "seen_at": self.now, "extensions": {"pp_role": machine.role}}
        connection.execute(insert(tables.nodes), {"name": machine.name, **joined})
        outsized = machine.number == 1
        catalog = machine.catalog(49 if outsized else 0)
        files = sorted({each["file"] for each in catalog["resources"] if "file" in each})
        record = Compile(
            machine.name,
            self.now - 5 * HOUR,
            machine.environment,
            self.version,
            _digest(machine.name),
            machine.facts(600 if outsized else 0),
            CatalogContent(catalog),
            ReadSet(
                facts=frozenset({("os", "name"), ("networking", "ip")}),
                files=frozenset(("file", path) for path in files),
            ),
            "the file modules/chrony.pp changed",
        )
        store_compile(connection, self.context.cipher, record)

    def _add_reports(self, rounds: int) -> None:
        """Runs in which nothing happened are inserted in bulk. The others, and each node's last, are ingested."""
        every, quiet = 24 / rounds, runs.report([])
        minutes: dict[int, Counter[str]] = defaultdict(Counter)
        for left in reversed(range(rounds)):
            plain = []
            with self.context.database.write() as connection:
                for machine in self.machines:
                    # A few nodes fell silent six hours ago.
                    silent = 6 if machine.number % 97 == 0 else 0
                    hours_ago = (left + 1 - machine.number / len(self.machines)) * every + silent
                    fields = runs.happenings(machine, hours_ago, every, self.chance)
                    if machine.number == 1 and not left:
                        refs = [f"File[/etc/extra{each // 17}/{each % 17}.conf]" for each in range(800)]
                        fields = runs.report([runs.touched(ref, "changed", "drift") for ref in refs])
                    old = hours_ago > runs.DEPLOYED_HOURS_AGO[-1] or machine.number % 149 == 0
                    version = _digest("earlier code") if old else self.version
                    at = self.now - hours_ago * HOUR
                    run = Run(machine.name, uuid.uuid4().hex, at, machine.environment, version, **(fields or quiet))
                    self._count_request(minutes[int(at // 60)], run)
                    if fields or not left:
                        store_report(connection, self.context.cipher, run)
                    else:
                        plain.append(self._row(run))
                        minutes[int(at // 60)]["unchanged"] += 1
                if plain:
                    connection.execute(insert(tables.reports), plain)
        names = [column.name for column in tables.activity.c]
        rows = [{name: sums[name] for name in names} | {"minute": at, "writer": ""} for at, sums in minutes.items()]
        with self.context.database.write() as connection:
            connection.execute(insert(tables.activity), rows)

    def _count_request(self, sums: Counter[str], run: Run) -> None:
        compiled = any(each.cause == "intended" for each in run.report.resources) or self.chance.random() < 0.03
        amounts: dict[str, Any] = {"requests": 1, "wait_seconds": self.chance.expovariate(8 if compiled else 90)}
        amounts |= {"compiles": 1, "compile_seconds": self.chance.uniform(0.04, 0.12)} if compiled else {"hits": 1}
        sums.update(amounts)

    def _row(self, run: Run) -> dict[str, Any]:
        copied = {name: getattr(run, name) for name in ("node", "run", "at", "environment", "version", "status")}
        sealed = seal_report(self.context.cipher, run.node, run.report, frozen=False)
        rest = {"received_at": run.at, "seconds": 1.2, "catalog": "cached", "noop": False, "sealed": sealed}
        return copied | rest | dict.fromkeys(COUNTS, 0)

    def _add_code(self, connection: Connection) -> None:
        since = self.now - runs.DEPLOYED_HOURS_AGO[-1] * HOUR
        row = {"environment": "staging", "version": self.version, "state": "deployed", "actor": "ci", "at": since}
        for age in reversed(range(60)):
            earlier = {"version": _digest(str(age)), "at": since - age * 10 * HOUR} if age else {}
            earlier |= {"source": f"git {_digest(f'commit {age}')[:10]}"} | (
                {"state": "rolled back"} if age == 3 else {}
            )
            number = connection.scalar(insert(tables.deploys).returning(tables.deploys.c.id), row | earlier)
        staging = {"name": "staging", "version": self.version, "deploy": number, "since": since}
        connection.execute(insert(tables.environments), staging)

    def _add_jobs(self, connection: Connection) -> None:
        """Every third is of the whole fleet."""
        members, jobs = tables.job_nodes, tables.jobs
        for age in reversed(range(30)):
            role = self.machines[age % len(self.machines)].role
            names = self.names if age % 3 == 0 else [name for name in self.names if name.startswith(role)]
            options = Options(canary=2, batch="10%", noop=age % 7 == 5)
            job = create_job(connection, "*" if age % 3 == 0 else f"{role}*", names, options, "ops")
            began = self.now - age * HOUR - 300
            mine = update(members).where(members.c.job == job).values(started_at=began, finished_at=began + 4)
            connection.execute(mine.values(status="unchanged"))
            connection.execute(mine.where(members.c.wave % 3 == 0).values(status="changed", outcome={"changed": 2}))
            if failing := age % 6 == 0:
                outcome = {"error": "Package[nginx]: apt-get install exited with 100"}
                connection.execute(mine.where(members.c.node.like("%7.fra%")).values(status="failed", outcome=outcome))
            ended = {"state": "failed" if failing else "succeeded", "created_at": began, "finished_at": began + 95}
            connection.execute(update(jobs).where(jobs.c.id == job), ended)

    def _add_plans(self, connection: Connection) -> None:
        before, after = (
            CatalogContent(
                {"resources": [{"type": "File", "title": "/etc/chrony/chrony.conf", "parameters": parameters}]}
            )
            for parameters in (
                {"mode": "0644", "content": "driftfile /var/lib/chrony/drift\nserver ntp1.example.com\n"},
                {"mode": "0640", "content": "driftfile /var/lib/chrony/drift\npool time.example.com iburst\n"},
            )
        )
        result = {
            "changes": catalog_changes(before, after, lambda _: None),
            "error": None,
            "note": None,
            "compiled": True,
        }
        for age, names in enumerate((self.names[::40], self.names[::7], self.names)):
            row = {"environment": "production", "version": _digest(f"plan {age}"), "baseline": self.version}
            row |= {"source": f"git {_digest(f'branch {age}')[:10]}", "actor": "ci"}
            times = dict.fromkeys(("created_at", "heard_at", "finished_at"), self.now - (3 - age) * HOUR)
            sizes = {"total": len(names), "untouched": len(self.names) - len(names)}
            plan = connection.scalar(insert(tables.plans).returning(tables.plans.c.id), row | times | sizes)
            sealed = {name: self.context.cipher.seal(result, f"plan of {name}") for name in names}
            rows = [{"plan": plan, "node": name, "differs": True, "sealed": sealed[name]} for name in names]
            connection.execute(insert(tables.plan_nodes), rows)

    def _add_enrolments(self, connection: Connection) -> None:
        for number in range(3):
            name = f"spare{number}.iad.example.com"
            request = {"name": name, "public_key": "", "key_fingerprint": _digest(name), "state": "pending"}
            details = {"extensions": {"pp_role": "web"}, "requested_at": self.now - 400 * (number + 1)}
            connection.execute(insert(tables.enrolments), request | details)
