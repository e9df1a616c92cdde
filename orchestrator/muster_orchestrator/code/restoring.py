"""Compiles again the catalogs that the orchestrator needs and that no node will bring.

After a rollback, other nodes must stop seeing what the withdrawn code exported, even while its node is frozen or away.
And a node that kept an older receipt is told `Unchanged` for a catalog that the orchestrator has since replaced. A
record may also leave out bundles that a restored database lacks.
"""

from functools import partial
from typing import Final

import msgspec
import structlog
from sqlalchemy import Connection

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.groups import NODE_GROUPS
from muster_model.item_pool import ItemPool
from muster_orchestrator.catalogs.publishing import publish_instead
from muster_orchestrator.catalogs.records import Compile, groups_of_catalog, read_origins, read_state, store_compile
from muster_orchestrator.catalogs.recovery import RECOVERY_TASK, Recovery
from muster_orchestrator.code.previews import Preview, Previewer, Question
from muster_orchestrator.code.versions import is_kept
from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.nodes import claim_node
from muster_orchestrator.store.deploys import deployed_version
from muster_orchestrator.store.rows import TaskRow
from muster_orchestrator.task_runner import TaskKind

ATTEMPTS: Final = 12
log = structlog.get_logger()


def recovery_tasks(context: AppContext, previewer: Previewer) -> TaskKind:
    """Should every try fail, the node's next compile mends its stored catalog."""
    return TaskKind(RECOVERY_TASK, partial(_recover, context, previewer), _note_failure, ATTEMPTS, lambda _: True)


def _note_failure(task: TaskRow, reason: str, final: bool) -> None:
    log.warning("catalogs_not_recovered", task=task["id"], reason=reason, final=final)


def _recover(context: AppContext, previewer: Previewer, task: TaskRow) -> None:
    recovery = msgspec.convert(task["content"], Recovery)
    with context.database.read() as connection:
        if not is_kept(connection, context.snapshots, recovery.environment, recovery.version):
            return
        names = [name for name in recovery.nodes if _is_needed(connection, recovery, name)]
        questions = [_question(connection, recovery, name) for name in names]
    for question, preview in previewer.ask(questions, ItemPool()):
        with context.database.write() as connection:
            _store(context, connection, recovery, question.node, preview)


def _question(connection: Connection, recovery: Recovery, name: str) -> Question:
    if recovery.environment == NODE_GROUPS and (stored := read_state(connection, name)):
        home = DEFAULT_ENVIRONMENT if read_origins(connection, name).environment else stored["environment"]
        return Question(name, home, "", groups=recovery.version)
    return Question(name, recovery.environment, recovery.version, check_environment=True, groups=recovery.groups)


def _is_needed(connection: Connection, recovery: Recovery, name: str) -> bool:
    stored = read_state(connection, name)
    if recovery.digest is not None:
        return stored is None or not stored["current"]
    if stored is None:
        return False
    is_live = deployed_version(connection, recovery.environment) == recovery.version
    if recovery.environment == NODE_GROUPS:
        return is_live and groups_of_catalog(connection, name) != recovery.version
    return is_live and stored["environment"] == recovery.environment and stored["version"] != recovery.version


def _store(context: AppContext, connection: Connection, recovery: Recovery, name: str, preview: Preview) -> None:
    node = claim_node(connection, name)
    if preview.content is None or node is None or node["expired"] or not _is_needed(connection, recovery, name):
        return
    if recovery.digest is None:
        publish_instead(connection, context.cipher, name, preview.content)
    elif recovery.digest == preview.digest:
        record = Compile(
            node=name,
            at=recovery.at,
            environment=recovery.environment,
            version=recovery.version,
            digest=preview.digest,
            content=preview.content,
            reads=preview.reads,
            why="the node went back to an earlier catalog",
            state_number=recovery.state_number,
            classification=preview.classification,
            groups=recovery.groups,
            origins=preview.origins,
        )
        store_compile(connection, context.cipher, record)
