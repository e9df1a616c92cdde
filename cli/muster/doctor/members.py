"""Checks an agent, a worker or a gateway: its identity, and its ways to the broker and the orchestrator."""

from collections.abc import Iterator
from pathlib import Path

from muster.doctor.broker import check_broker
from muster.doctor.findings import Finding
from muster.doctor.trust import check_ca, check_clock, check_credentials
from muster.members import load_member
from muster_proto.errors import FleetError, Refused
from muster_proto.fleet.https import call
from muster_proto.fleet.membership import load_membership


def check_member(service: str, config: Path | None) -> Iterator[Finding]:
    member = load_member(service, config)
    folder = member.identity_dir
    try:
        membership = load_membership(folder)
    except Refused as error:
        yield Finding("certificate", "failed", str(error))
        return
    if membership is None:
        yield Finding("certificate", "failed", f"There is none in {folder}. Enrol this host with `muster join`.")
        return
    credentials = membership.credentials
    yield check_credentials(credentials)
    yield check_ca(credentials)
    yield from check_broker(member.settings.broker_for(membership), credentials)
    for url in member.settings.orchestrators:
        try:
            with call([url], credentials.client_context(), "ca", None) as response:
                clock = check_clock(response.getheader("Date"), url)
        except FleetError as error:
            yield Finding("orchestrator", "failed", str(error))
        else:
            yield Finding("orchestrator", "ok", f"{url} answers")
            yield clock
