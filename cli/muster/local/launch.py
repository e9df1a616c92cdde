"""Brings up the fleet of a folder, with a broker of its own, as it was the last time unless told otherwise."""

import os
import pwd
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Final

from muster.local.fleet import LocalFleet, node_name
from muster.local.processes import PortTaken, Processes
from muster.local.rabbitmq import HOSTS, LocalBroker, find_programs
from muster.operator.deploying import deploy_folder, switch_puppet
from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_proto.amqp.broker import Broker
from muster_proto.errors import Refused
from muster_proto.pki.identity import Role
from muster_proto.runtime.storage import exclusive_lock, read_record, write_record

FORMAT: Final = 1
PORT_TRIES: Final = 4


@dataclass(frozen=True)
class FleetLayout:
    """The size and settings of a local fleet, which are kept for its next start."""

    workers: int = 2
    agents: int = 3
    interval: float = 1800
    hiera_config: str = ""
    modulepath: tuple[str, ...] = ()
    fileserver_conf: str = ""
    reports: str = ""
    reporturl: str = ""
    deployed: bool = False


def example_code() -> Path:
    """A wheel carries a copy, and a checkout has the original."""
    packaged = Path(__file__).parent / "example"
    return packaged if packaged.is_dir() else Path(__file__).parents[3] / "examples" / "control-repo"


def launch(
    folder: Path, code: Path | None, puppet: int | None = None, ignore: Sequence[str] = (), **changes: Any
) -> LocalFleet:
    """Returns when the fleet is ready. If it can't be made so, nothing is left running."""
    find_programs()
    with exclusive_lock(folder, "fleet", 0o755):
        if Processes(folder).any_running():
            raise Refused(f"A fleet is running in {folder}. End it first: muster down --dir {folder}")
        record = read_record(folder / "fleet.json", FORMAT) or {}
        given = {name: value for name, value in changes.items() if value is not None}
        shape = replace(FleetLayout(**record.get("shape", {})), **given)
        start = partial(_launch_once, folder, shape, record.get("ports"), code, puppet, ignore)
        # A port is free when it is chosen, and another program may still take it before its service has started.
        for _ in range(PORT_TRIES - 1):
            with suppress(PortTaken):
                return start()
        return start()


def _launch_once(
    folder: Path,
    shape: FleetLayout,
    ports: Mapping[str, int] | None,
    code: Path | None,
    puppet: int | None,
    ignore: Sequence[str],
) -> LocalFleet:
    broker = LocalBroker(folder / "broker")
    settings: dict[str, Any] = {"fileserver_conf": shape.fileserver_conf} if shape.fileserver_conf else {}
    settings["broker_identity"] = str(broker.identity)
    settings |= _processor_settings(folder / "processors", shape)
    fleet = LocalFleet(folder, Broker(broker.addresses), broker.admin_url, ports=ports, orchestrator=settings)
    try:
        _start(fleet, broker, shape, code or (None if shape.deployed else example_code()), puppet, ignore)
    except BaseException:
        fleet.processes.stop_all()
        raise
    finally:
        fleet.context.close()
    write_record(folder / "fleet.json", FORMAT, {"ports": fleet.ports, "shape": asdict(shape) | {"deployed": True}})
    return fleet


def _processor_settings(folder: Path, shape: FleetLayout) -> dict[str, Any]:
    """They run as the fleet's own user, as its agents do, who apply the same code to this machine."""
    if not shape.reports:
        return {}
    folder.mkdir(0o700, exist_ok=True)
    settings = {"confdir": str(folder), "vardir": str(folder), "reporturl": shape.reporturl}
    return {
        "reports": shape.reports.replace(",", " ").split(),
        "report_processors": {"user": pwd.getpwuid(os.geteuid()).pw_name, "settings": settings},
    }


def _start(
    fleet: LocalFleet,
    broker: LocalBroker,
    shape: FleetLayout,
    code: Path | None,
    puppet: int | None,
    ignore: Sequence[str],
) -> None:
    if not (broker.identity / "certificate.pem").exists():
        fleet.context.issue("local", Role.BROKER, broker.identity, HOSTS)
    broker.start(fleet.processes)
    fleet.write_operator_config(shape.modulepath)
    fleet.start_orchestrator()
    broker.wait_until_ready(fleet.processes)
    fleet.wait_for_orchestrator()
    workers = [f"worker{number}" for number in range(1, shape.workers + 1)]
    nodes = [node_name(number) for number in range(1, shape.agents + 1)]
    global_layer = {"hiera_config": shape.hiera_config} if shape.hiera_config else {}
    for name in workers:
        fleet.start_worker(name, **global_layer)
    for node in nodes:
        fleet.start_agent(node, interval=shape.interval)
    for name in workers:
        fleet.wait_for_worker(name)
    with closing(fleet.client()) as client:
        if code:
            deploy_folder(client, code, puppet=puppet, ignore=ignore)
        elif puppet:
            switch_puppet(client, DEFAULT_ENVIRONMENT, puppet)
    for node in nodes:
        fleet.wait_for_agent(node)
    fleet.wait_for_workers_to_be_listed()
