"""Drops old data, in steps so small that ingestion never waits long."""

from collections.abc import Iterator
from typing import Final

from sqlalchemy import ColumnElement, Table, delete, exists, func, select, tuple_, update

from muster_model.groups import NODE_GROUPS
from muster_orchestrator.catalogs.publishing import replace_exports
from muster_orchestrator.context import AppContext
from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.inventory.branch_pins import drop_ended_pins
from muster_orchestrator.inventory.exports import borrowed_exports
from muster_orchestrator.inventory.nodes import active, claim_node
from muster_orchestrator.inventory.resources import SHARED_ROWS_LOCK, node_resources
from muster_orchestrator.inventory.topics import NODES, note_topics
from muster_orchestrator.store import tables
from muster_orchestrator.store.blobs import delete_blobs
from muster_orchestrator.store.database import chunks, lock
from muster_orchestrator.store.tables import blobs, catalogs, deploys, jobs, nodes, plans, snapshots
from muster_orchestrator.trust.members import revoke

ROWS_A_STEP: Final = 200
DAY: Final = 86_400.0
BUNDLE_SECONDS: Final = 3600.0
"""How long a bundle that no node has is kept after a worker or a plan was told of it."""


def apply_retention(context: AppContext, now: float) -> Iterator[None]:
    """Yields after each transaction, for the caller to pause or stop. A part that fails holds up no other."""
    faults = []
    fleet_parts = (_expire_nodes, _drop_history, _drop_lapsed, _revoke_lapsed_workers)
    for part in (*fleet_parts, _drop_unused, _drop_queries, _drop_groups, _drop_code):
        try:
            yield from part(context, now)
        except Exception as fault:
            faults.append(fault)
    if faults:
        raise faults[0]


def _drop_history(context: AppContext, now: float) -> Iterator[None]:
    if not context.settings.report_days:
        return
    old = now - context.settings.report_days * DAY
    # A node's last report stays, since it is what explains the node's status.
    last = exists().where(nodes.c.name == tables.reports.c.node, nodes.c.report == tables.reports.c.id, active)
    yield from _drop(context, tables.reports, (tables.reports.c.at < old) & ~last)
    queued = tables.processor_queue
    yield from _drop(context, queued, ~exists().where(tables.reports.c.id == queued.c.report))
    yield from _drop(context, tables.drifts, tables.drifts.c.at < old)
    changes, held = tables.last_changes, node_resources
    managed = exists().where(held.c.node == changes.c.node, held.c.resource == changes.c.resource)
    yield from _drop(context, changes, (changes.c.at < old) & ~managed)
    yield from _drop(context, tables.activity, tables.activity.c.minute < int(old // 60))
    ended, made = jobs.c.finished_at < old, plans.c.created_at < old
    for table in (tables.job_nodes, tables.job_actions, tables.action_results, tables.action_output):
        yield from _drop(context, table, table.c.job.in_(select(jobs.c.id).where(ended)))
    yield from _drop(context, jobs, ended)
    yield from _drop(
        context, tables.schedules, tables.schedules.c.next_at.is_(None) & (tables.schedules.c.last_at < old)
    )
    runs, entries = tables.runbook_runs, tables.runbook_entries
    yield from _drop(context, entries, entries.c.run.in_(select(runs.c.id).where(runs.c.finished_at < old)))
    yield from _drop(context, runs, runs.c.finished_at < old)
    yield from _drop(context, tables.plan_nodes, tables.plan_nodes.c.plan.in_(select(plans.c.id).where(made)))
    yield from _drop(context, plans, made)
    yield from _drop(context, tables.approvals, tables.approvals.c.at < old)
    yield from _drop(context, tables.pushes, tables.pushes.c.at < old)
    yield from _drop(context, tables.dead_letters, tables.dead_letters.c.refused & (tables.dead_letters.c.at < old))
    yield from _drop(context, nodes, nodes.c.retired_at < old)
    yield from _drop(context, tables.enrolments, tables.enrolments.c.requested_at < old)


def _drop_lapsed(context: AppContext, now: float) -> Iterator[None]:
    settings = context.settings
    if settings.filebucket.days:
        yield from _drop(context, tables.bucket_files, tables.bucket_files.c.at < now - settings.filebucket.days * DAY)
    if settings.audit_days:
        yield from _drop(context, tables.audit, tables.audit.c.at < now - settings.audit_days * DAY)
    yield from _drop(context, tables.workers, tables.workers.c.seen_at < now - DAY)
    yield from _drop(context, tables.tokens, tables.tokens.c.expires_at < now - DAY)
    yield from _drop(context, tables.uploads, tables.uploads.c.at < now - 30 * DAY)
    yield from _drop(context, tables.sessions, tables.sessions.c.expires_at < now)
    yield from _drop(context, tables.sign_in_codes, tables.sign_in_codes.c.expires_at < now)
    yield from _drop(context, tables.submissions, tables.submissions.c.at < now - DAY)


def _drop_unused(context: AppContext, now: float) -> Iterator[None]:
    """The rows that are kept once for many nodes, when none refers to them any more."""
    yield from _drop(context, tables.file_reads, ~exists().where(catalogs.c.file_reads == tables.file_reads.c.digest))
    bundles, listings = tables.bundles, tables.listings
    had = exists().where(tables.node_bundles.c.bundle == bundles.c.id)
    yield from _drop(context, bundles, ~had & (bundles.c.wanted_at < now - BUNDLE_SECONDS), SHARED_ROWS_LOCK)
    yield from _drop_listings(context)
    name = tables.resource_names.c.id
    # Naming the causes lets the search use the table's key.
    drifted = exists().where(tables.drifts.c.cause.in_(("drift", "flapping")), tables.drifts.c.resource == name)
    held = exists().where(listings.c.resource == name)
    changed = exists().where(tables.last_changes.c.resource == name)
    yield from _drop(context, tables.resource_names, ~held & ~changed & ~drifted, SHARED_ROWS_LOCK)


def _drop_queries(context: AppContext, now: float) -> Iterator[None]:
    """Those that no node asks any more, and then the topics that no query reads."""
    queries, topics, changes = tables.queries, tables.topics, tables.export_types
    unasked = queries.c.key.not_in(select(tables.collectors.c.type)) & (queries.c.checked_at < now - DAY)
    yield from _drop(context, changes, changes.c.type.in_(select(queries.c.key).where(unasked)))
    yield from _drop(context, queries, unasked)
    with context.database.read() as connection:
        read = {name for names in connection.scalars(select(queries.c.topics)) for name in names}
        unread = set(connection.scalars(select(topics.c.name).where(topics.c.revision < (now - DAY) * 1000))) - read
    for names in chunks(unread, ROWS_A_STEP):
        with context.database.write() as connection:
            note_change(connection)
            connection.execute(delete(topics).where(topics.c.name.in_(names)))
        yield


def _drop_listings(context: AppContext) -> Iterator[None]:
    """Each goes whole, since a writer that finds one of its rows takes the rest for granted."""
    listing = tables.listings.c.id
    unused = ~exists().where(tables.bundles.c.listing == listing)
    with context.database.read() as connection:
        found = connection.scalars(select(listing).where(tables.listings.c.place == 0, unused)).all()
    for ids in chunks(found, 20):
        with context.database.write() as connection:
            lock(connection, SHARED_ROWS_LOCK)
            connection.execute(delete(tables.listings).where(listing.in_(ids), unused))
        yield


def _drop(context: AppContext, table: Table, condition: ColumnElement[bool], lock_name: str = "") -> Iterator[None]:
    """The rows are found without a lock, and checked again as they are deleted."""
    key = list(table.primary_key)
    while True:
        with context.database.read() as connection:
            found = [tuple(row) for row in connection.execute(select(*key).where(condition).limit(ROWS_A_STEP))]
        if not found:
            return
        with context.database.write() as connection:
            if lock_name:
                lock(connection, lock_name)
            connection.execute(delete(table).where(tuple_(*key).in_(found), condition))
        yield


def _expire_nodes(context: AppContext, _: float) -> Iterator[None]:
    """Time is counted to the last word from any node, so an outage of muster itself expires nobody."""
    if not context.settings.expire_days:
        return
    with context.database.read() as connection:
        limit = (connection.scalar(select(func.max(nodes.c.seen_at))) or 0) - context.settings.expire_days * DAY
        silent = select(nodes.c.name).where(active, ~nodes.c.expired, nodes.c.seen_at < limit)
        # A node that Puppet Server still serves is silent here, and its exports must stay.
        names = connection.scalars(silent.where(~(nodes.c.pull_only & borrowed_exports))).all()
    for name in names:
        with context.database.write() as connection:
            node = claim_node(connection, name)
            if node and node["seen_at"] < limit:
                replace_exports(connection, context.cipher, name, [])
                connection.execute(update(catalogs).where(catalogs.c.node == name).values(exports_held=True))
                connection.execute(delete(tables.collectors).where(tables.collectors.c.node == name))
                connection.execute(update(nodes).where(nodes.c.name == name).values(expired=True))
                note_topics(connection, NODES)
        yield


def _revoke_lapsed_workers(context: AppContext, now: float) -> Iterator[None]:
    """An autoscaled pool leaves identities behind, each with a user in the broker."""
    held = tables.certificates.c
    holders = select(held.name).where(held.role == "worker", held.revoked_at.is_(None)).group_by(held.name)
    lapsed = holders.having(func.max(held.expires_at) < now - DAY)
    with context.database.read() as connection:
        names = connection.scalars(lapsed).all()
    for name in names:
        with context.database.write() as connection:
            lock(connection, f"identity {name}")
            if connection.scalar(lapsed.where(held.name == name)):
                revoke(connection, name)
        yield


def _drop_groups(context: AppContext, now: float) -> Iterator[None]:
    """Keeps the node groups of their last deploys, and those that were planned in the last day."""
    last = select(deploys.c.version).where(deploys.c.environment == NODE_GROUPS).order_by(deploys.c.id.desc())
    stored = tables.group_versions.c
    unused = stored.version.not_in(last.limit(context.settings.kept_deploys)) & (stored.wanted_at < now - DAY)
    for table in (tables.live_groups, tables.pins):
        unused &= stored.version.not_in(select(table.c.version))
    yield from _drop(context, tables.group_versions, unused)
    with context.database.write() as connection:
        drop_ended_pins(connection, now)


def _drop_code(context: AppContext, now: float) -> Iterator[None]:
    """Keeps each environment's last deploys, and whatever was uploaded or offered again in the last day."""
    rank = func.row_number().over(partition_by=deploys.c.environment, order_by=deploys.c.id.desc()).label("rank")
    living = deploys.c.environment.in_(select(tables.environments.c.name))
    ranked = select(deploys.c.version, rank).where(living).subquery()
    kept = select(ranked.c.version).where(ranked.c.rank <= context.settings.kept_deploys)
    unused = snapshots.c.version.not_in(kept) & (snapshots.c.wanted_at < now - DAY)
    for table in (tables.environments, tables.pins):
        unused &= snapshots.c.version.not_in(select(table.c.version))
    running = tables.runbook_runs.c.finished_at.is_(None)
    unused &= snapshots.c.version.not_in(select(tables.runbook_runs.c.version).where(running))
    dropped = False
    for _ in _drop(context, snapshots, unused):
        dropped = True
        yield
    if not dropped:
        return
    idle = blobs.c.wanted_at < now - DAY
    with context.database.read() as connection:
        spare = set(connection.scalars(select(blobs.c.digest).where(idle)))
        for version in connection.scalars(select(snapshots.c.version)).all():
            spare.difference_update(
                entry.digest for entry in context.snapshots.require(connection, version).files.values()
            )
    for digests in chunks(spare, 20):
        with context.database.write() as connection:
            delete_blobs(connection, digests, now - DAY)
        yield
