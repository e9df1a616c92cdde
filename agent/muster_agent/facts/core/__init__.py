"""Facter's structured core facts for Linux, read from the kernel's own files."""

import threading
import time
from collections.abc import Callable
from typing import Any

from muster_agent.facts.core import hardware, host, network, operating_system, storage, virtual
from muster_agent.facts.core.machine import Machine

Group = Callable[[Machine], dict[str, Any]]

GROUPS: tuple[Group, ...] = (
    host.ruby,
    operating_system.distribution,
    storage.partitions,
    network.networking,
    hardware.processors,
    storage.mountpoints,
    storage.disks,
    hardware.memory,
    hardware.dmi,
    virtual.virtualization,
    host.kernel,
    host.session,
    host.ssh_keys,
    host.zfs,
)


def core_facts(machine: Machine, problems: list[str], groups: tuple[Group, ...] = GROUPS) -> dict[str, Any]:
    """Each group has a thread, since a dead NFS mount or name server blocks in a call that nothing can interrupt."""
    outcomes: dict[Group, dict[str, Any] | Exception] = {}

    def resolve(group: Group) -> None:
        try:
            outcomes[group] = group(machine)
        except Exception as error:
            outcomes[group] = error

    threads = {group: threading.Thread(target=resolve, args=(group,), daemon=True) for group in groups}
    for thread in threads.values():
        thread.start()
    deadline = time.monotonic() + machine.timeout
    facts: dict[str, Any] = {}
    for group, thread in threads.items():
        thread.join(max(0, deadline - time.monotonic()))
        outcome = outcomes.get(group)
        if outcome is None:
            problems.append(f"The {group.__name__} facts gave no answer within {machine.timeout:g} s")
        elif isinstance(outcome, Exception):
            problems.append(f"The {group.__name__} facts failed: {type(outcome).__name__}: {outcome}")
        else:
            facts |= outcome
    return _present(facts)


def _present(facts: dict[str, Any]) -> dict[str, Any]:
    """Leaves out what is unknown, as Facter does."""
    return {
        name: _present(value) if isinstance(value, dict) else value
        for name, value in facts.items()
        if value is not None
    }
