"""The settings of every service that enrols in a fleet."""

from dataclasses import dataclass, field, replace

from muster_proto.amqp.broker import Broker
from muster_proto.fleet.enrolment import Application
from muster_proto.fleet.https import orchestrator_address
from muster_proto.fleet.membership import Membership


@dataclass(frozen=True)
class MemberSettings:
    """The settings that agents, workers and gateways have in common."""

    orchestrators: tuple[str, ...] = ("https://muster:8143",)
    name: str = ""
    """By default, the host's."""
    token: str = field(default="", repr=False)
    ca_fingerprint: str = ""
    brokers: tuple[str, ...] = ()
    """By default, those that enrolment gave."""
    log_level: str = "info"

    def __post_init__(self) -> None:
        for url in self.orchestrators:
            orchestrator_address(url)

    def application(self, name: str) -> Application:
        return Application(self.orchestrators, name, self.token, self.ca_fingerprint)

    def broker_for(self, membership: Membership) -> Broker:
        return replace(membership.broker, addresses=self.brokers or membership.broker.addresses)
