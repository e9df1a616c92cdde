"""Takes a rotation from one step to the next, when nothing that it must wait for is left."""

from collections.abc import Callable, Iterator, Sequence

from muster_model.wording import some_names
from muster_orchestrator.context import AppContext
from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.rotation.holders import DATABASE, RESEALED, find_holders
from muster_orchestrator.store.certificates import revoke_others
from muster_orchestrator.store.database import counter, set_counter
from muster_orchestrator.store.replicas import forget_replicas, present_replicas
from muster_orchestrator.store.resealing import has_outdated_values, reseal
from muster_orchestrator.trust.keyring import KeyKind, KeyRing, Stage
from muster_proto.errors import Conflict
from muster_proto.pki.identity import Role


def advance(context: AppContext) -> Iterator[None]:
    """Switches each staged key that can be, and moves stored values to a new storage key. It yields between steps."""
    ring = context.authority.ring
    if ring.at(Stage.STEADY) == list(KeyKind) or not _leads(context):
        return
    if ready := [kind for kind in ring.at(Stage.STAGED) if not find_holders(context, ring, kind)]:
        context.keys.change(lambda now: now.switch(ready) if now == ring else now, "rotation", "switch keys")
    elif [holder.name for holder in find_holders(context, ring, KeyKind.STORAGE) if holder.essential] == [DATABASE]:
        yield from reseal(context.database, context.cipher)
        _note_if_resealed(context, ring)


def retire(
    context: AppContext, kinds: Sequence[KeyKind], actor: str, *, force: bool, settle: Callable[[], None]
) -> None:
    """Retires all of these that are being rotated, or none. `settle` waits out the messages that are on their way."""
    ring = context.authority.ring
    retiring = [kind for kind in kinds if ring.keys[kind].stage is not Stage.STEADY]
    for kind in retiring:
        _check_may_retire(context, ring, kind, force)
    if not retiring:
        return
    settle()
    if KeyKind.STORAGE in retiring and not _note_if_resealed(context, ring):
        raise Conflict("The database has values under the old storage key again. They are being moved: try again.")
    if KeyKind.ORCHESTRATOR in retiring:
        _revoke_former_certificates(context)

    def step(now: KeyRing) -> KeyRing:
        if any(now.keys[kind] != ring.keys[kind] for kind in retiring):
            raise Conflict("The keys have changed meanwhile. See `muster keys`.")
        return now.retire(retiring)

    context.keys.change(step, actor, "retire keys by force" if force else "retire keys")
    with context.database.write() as connection:
        forget_replicas(connection)


def _check_may_retire(context: AppContext, ring: KeyRing, kind: KeyKind, force: bool) -> None:
    holders = find_holders(context, ring, kind)
    if ring.keys[kind].stage is Stage.STAGED:
        waits = f" It waits for {some_names([holder.name for holder in holders])}." if holders else ""
        raise Conflict(f"The new {kind} key is not in use yet.{waits}")
    if essential := [holder.name for holder in holders if holder.essential]:
        raise Conflict(f"The old {kind} key is still needed by {some_names(essential)}, and can't be retired yet")
    if holders and not force:
        names = some_names([holder.name for holder in holders])
        raise Conflict(f"The old {kind} key is still held by {names}. Wait for them, or give --force.")


def _leads(context: AppContext) -> bool:
    """Any replica could do the work, and one is enough."""
    with context.database.read() as connection:
        return [row["name"] for row in present_replicas(connection)[:1]] == [context.keys.name]


def _note_if_resealed(context: AppContext, ring: KeyRing) -> bool:
    with context.database.read() as connection:
        is_done = not has_outdated_values(connection, context.cipher)
        noted = counter(connection, RESEALED)
    if noted != (mark := ring.keys[KeyKind.STORAGE].changed if is_done else 0):
        with context.database.write() as connection:
            set_counter(connection, RESEALED, mark)
    return is_done


def _revoke_former_certificates(context: AppContext) -> None:
    """Each replica has made a new signing key since the switch, and one that is off makes one when it starts."""
    with context.database.write() as connection:
        revoke_others(connection, Role.ORCHESTRATOR, [row["serial"] for row in present_replicas(connection)])
        note_change(connection)
