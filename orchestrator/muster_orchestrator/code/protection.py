"""Says which changes would give other code to the nodes of a protected environment, and lets through the approved."""

import hashlib
from collections.abc import Collection

from msgspec.structs import replace
from sqlalchemy import Connection, select

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.groups import NODE_GROUPS
from muster_model.groups.classification import Classification
from muster_model.groups.group import Group
from muster_model.groups.hierarchy import Hierarchy
from muster_model.wording import some_names
from muster_orchestrator.inventory.branch_pins import pinned_environments
from muster_orchestrator.inventory.groups import expected_classifications, possible_members
from muster_orchestrator.inventory.nodes import active
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import lock
from muster_orchestrator.store.deploys import deployed_version, live_deploy, unfinished_deploys
from muster_orchestrator.store.groups import live_version, read_groups
from muster_orchestrator.store.rows import DeployRow
from muster_orchestrator.store.tables import branch_pins, nodes
from muster_orchestrator.trust import approvals
from muster_orchestrator.trust.approvals import Need, protected_environments, require_approved
from muster_proto.errors import Conflict, NotFound


def protect(connection: Connection, environment: str, actor: str) -> None:
    """The code that is live counts as approved."""
    lock(connection, "code")
    version = None if environment == NODE_GROUPS else deployed_version(connection, environment)
    if version is None:
        raise NotFound(f"There is no environment {environment}")
    if any(each["environment"] in (environment, NODE_GROUPS) for each in unfinished_deploys(connection)):
        raise Conflict(f"A rollout that may reach {environment} is not finished. Wait for it, or roll it back.")
    approvals.add_protection(connection, environment, version, actor)


def unprotect(connection: Connection, environment: str) -> None:
    lock(connection, "code")
    if environment not in protected_environments(connection):
        raise NotFound(f"{environment} is not protected")
    require_approved(connection, Need("unprotect", environment, "", "", f"End the protection of {environment}"))
    approvals.remove_protection(connection, environment)


def check_code(connection: Connection, cipher: ColumnCipher, environment: str, version: str) -> None:
    """Spares a survey of a deploy that `admit_code` would turn away."""
    if need := _need_of_code(connection, cipher, environment, version):
        require_approved(connection, need, spend=False)


def admit_code(
    connection: Connection, cipher: ColumnCipher, environment: str, version: str, *, is_rollback: bool
) -> None:
    """Every deploy passes here, in its own transaction and under the lock `code`."""
    need = _need_of_code(connection, cipher, environment, version)
    if need is None:
        return
    if not (is_rollback and version in approvals.approved_versions(connection, environment)):
        require_approved(connection, need)
        approvals.note_approved_version(connection, environment, version)
    approvals.outdate(connection, environment)


def admit_force(connection: Connection, cipher: ColumnCipher, deploy: DeployRow) -> None:
    """What was approved was a rollout that proves its code first."""
    environment, version = deploy["environment"], deploy["version"]
    if _need_of_code(connection, cipher, environment, version):
        summary = f"Force the halted rollout of {version[:12]} to {environment} (deploy {deploy['id']})"
        require_approved(connection, Need("force", environment, version, f"job {deploy['job']}", summary))


def admit_pin(
    connection: Connection, cipher: ColumnCipher, names: list[str], environment: str, seconds: float | None
) -> None:
    lock(connection, "code")
    if environment in protected_environments(connection) or _protected_nodes(connection, cipher).intersection(names):
        version, span = (
            deployed_version(connection, environment) or "",
            f"for {seconds:,.0f} s" if seconds else "for good",
        )
        summary = f"Pin {', '.join(names)} to {environment}, now at {version[:12]}, {span}"
        require_approved(connection, Need(f"pin {span}", environment, version, _digest(names), summary))


def admit_unpin(connection: Connection, names: list[str]) -> None:
    """A node that goes back to a protected environment gets approved code, so only leaving one needs approval."""
    lock(connection, "code")
    protected, pinned = protected_environments(connection), pinned_environments(connection)
    if left := sorted(protected.intersection(pinned[name] for name in names if name in pinned)):
        summary = f"Unpin {', '.join(names)} from {' and '.join(left)}"
        require_approved(connection, Need("unpin", left[0], "", _digest(names), summary))


def refuse_other_code(connection: Connection, cipher: ColumnCipher, names: Collection[str], environment: str) -> None:
    """For a run in another environment. A noop runs that code's facts and checks too."""
    held = sorted(_protected_nodes(connection, cipher).intersection(names))
    if held and environment not in protected_environments(connection):
        raise Conflict(
            f"A protected environment has {some_names(held)}, where the code of {environment} may not run. "
            "`muster pin` asks a second person to approve that."
        )


def _need_of_code(connection: Connection, cipher: ColumnCipher, environment: str, version: str) -> Need | None:
    protected, live = protected_environments(connection), live_deploy(connection, environment)
    if live is None or live["version"] == version:
        return None
    if environment in protected:
        summary = f"Deploy {version[:12]} to {environment}, in the place of {live['version'][:12]}"
    elif protected and environment == NODE_GROUPS and (names := _guarded_groups(connection, cipher, version)):
        summary = f"Change the node groups {some_names(names)}, which bear on a protected environment"
    else:
        return None
    return Need("code", environment, version, f"deploy {live['id']}", summary)


def _guarded_groups(connection: Connection, cipher: ColumnCipher, version: str) -> list[str]:
    """Those that differ in this version, and that name a protected environment or could give its nodes something."""
    protected, held = protected_environments(connection), _protected_nodes(connection, cipher)
    old, new = (read_groups(connection, cipher, each) for each in (live_version(connection), version))
    found = set()
    for hierarchy, other in ((old, new), (new, old)):
        members = possible_members(connection, hierarchy)
        for name in hierarchy.groups:
            line = _line(hierarchy, name)
            gives = any(group.environment or group.classes or group.variables for group in line)
            bears = members[name] & held or any(group.environment in protected for group in line)
            if gives and bears and line != _line(other, name):
                found.add(name)
    return sorted(found)


def _line(hierarchy: Hierarchy, name: str) -> list[Group]:
    return [replace(hierarchy.groups[each], description="") for each in hierarchy.lineages.get(name, ())]


def _protected_nodes(connection: Connection, cipher: ColumnCipher) -> set[str]:
    """Those that are in a protected environment, are given one, or have only been pinned away from one."""
    protected = protected_environments(connection)
    if not protected:
        return set()
    expected = expected_classifications(connection, read_groups(connection, cipher, live_version(connection)))
    given = {name: each.environment for name, each in expected.items() if isinstance(each, Classification)}
    places = select(nodes.c.name, nodes.c.environment, branch_pins.c.home).where(active)
    return {
        name
        for name, last, home in connection.execute(places.outerjoin(branch_pins, branch_pins.c.node == nodes.c.name))
        if protected.intersection([last, home, given.get(name) or last or DEFAULT_ENVIRONMENT])
    }


def _digest(names: list[str]) -> str:
    return hashlib.sha256(" ".join(sorted(names)).encode()).hexdigest()
