"""What an operator can set about the orchestrator."""

import ipaddress
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final
from urllib.parse import urlsplit

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.puppet_version import RELEASES
from muster_proto.amqp.broker import Broker
from muster_proto.errors import Refused

EVENTS: Final = ("job_failed", "drift")
BUILT_IN_PROCESSORS: Final = ("http", "log", "store")
IDLE_PROCESSORS: Final = ("none", "puppetdb")
"""Names in `reports` that call for nothing: muster stores every report, and answers PuppetDB's queries from them."""


@dataclass(frozen=True)
class Git:
    """The control repo that pushes are deployed from."""

    url: str = ""
    secret: str = field(default="", repr=False)
    branches: tuple[str, ...] = ("*",)
    modulepath: tuple[Path, ...] = ()
    prepare: tuple[str, ...] = ()
    """A command to run in each checkout, such as r10k's."""
    run: bool = False
    canary: int = 0
    batch: str = ""
    """A number of nodes, or a share such as `10%`."""
    check: bool = False


@dataclass(frozen=True)
class Filebucket:
    """How much the central filebucket keeps. 0 is no limit."""

    days: float = 90.0
    node_mb: int = 256


@dataclass(frozen=True)
class ReportProcessors:
    """Where the processors that `reports` names come from, and how they run."""

    environment: str = DEFAULT_ENVIRONMENT
    """The one environment whose modules may supply them."""
    libdirs: tuple[Path, ...] = ()
    user: str = "nobody"
    ruby: str = "ruby"
    timeout_seconds: float = 30.0
    attempts: int = 3
    retry_seconds: float = 30.0
    settings: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What they find in `Puppet.settings`."""

    def __post_init__(self) -> None:
        if not (self.timeout_seconds and self.attempts):
            raise Refused("report_processors.timeout_seconds and report_processors.attempts must be more than zero")


@dataclass(frozen=True)
class Oidc:
    """The OpenID Connect provider through which people sign in, and the roles that its groups have."""

    issuer: str = ""
    client_id: str = ""
    client_secret: str = field(default="", repr=False)
    label: str = "single sign-on"
    dashboard_url: str = ""
    """As browsers reach it, if not at the first of `names`."""
    scopes: tuple[str, ...] = ("email", "profile")
    name_claim: str = "email"
    groups_claim: str = "groups"
    roles: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    hours: float = 8.0
    ca: Path | None = None

    def __post_init__(self) -> None:
        if any((self.issuer, self.client_id, self.roles)) and not all((self.issuer, self.client_id, self.roles)):
            raise Refused("oidc.issuer, oidc.client_id and the table oidc.roles go together")
        for name, url in (("issuer", self.issuer), ("dashboard_url", self.dashboard_url)):
            if url and not is_private_channel(url):
                raise Refused(f"oidc.{name} must be an https:// URL, or an http:// one on loopback")
        if not 0 < self.hours <= 168:
            raise Refused("oidc.hours must be more than 0, and at most 168")

    @property
    def seconds(self) -> int:
        return math.ceil(self.hours * 3600)


@dataclass(frozen=True)
class Settings:
    """The keys of the orchestrator's TOML file."""

    state_dir: Path = Path("/var/lib/muster/orchestrator")
    database: str = field(default="", repr=False)
    listen: str = "127.0.0.1"
    port: int = 8143
    names: tuple[str, ...] = ("localhost", "127.0.0.1")
    gateway_names: tuple[str, ...] = ("puppet",)
    """The names by which Puppet's agents reach a gateway. They go into its certificate when it enrols."""
    operator_listen: str = "127.0.0.1"
    operator_port: int = 8144
    operator_tls: bool = False
    operator_certificate: Path | None = None
    operator_key: Path | None = None
    open_metrics: bool = False
    broker: Broker = field(default_factory=Broker)
    broker_admin: str = field(default="", repr=False)
    spare_broker_admins: tuple[str, ...] = field(default=(), repr=False)
    """The same API on the cluster's other nodes."""
    replicate_node_queues: bool = False
    queue_limit_mb: int = 1024
    """For each of the broker's six shared queues."""
    flood_suspension_seconds: float = 600.0
    broker_admin_ca: Path | None = None
    broker_identity: Path | None = None
    """The folder of a RabbitMQ on the same host, whose certificate and CAs the orchestrator keeps up to date."""
    autosign: str = ""
    autosign_seconds: float = 10.0
    certificate_days: float = 90.0
    stale_seconds: float = 7200.0
    expire_days: float = 7.0
    report_days: float = 14.0
    audit_days: float = 365.0
    kept_deploys: int = 50
    puppet: int | None = None
    """The Puppet version of a new environment, until production has one."""
    run_collectors: bool = True
    confined_environments: tuple[str, ...] = ()
    webhooks: tuple[str, ...] = field(default=(), repr=False)
    webhook_events: tuple[str, ...] = EVENTS
    webhook_secret: str = field(default="", repr=False)
    fileserver_conf: Path | None = None
    oidc: Oidc = field(default_factory=Oidc)
    git: Git = field(default_factory=Git)
    filebucket: Filebucket = field(default_factory=Filebucket)
    reports: tuple[str, ...] = ()
    report_processors: ReportProcessors = field(default_factory=ReportProcessors)
    log_level: str = "info"

    def __post_init__(self) -> None:
        if not self.names:
            raise Refused("`names` needs at least one name by which nodes reach the orchestrator")
        if self.queue_limit_mb < 16:
            raise Refused("`queue_limit_mb` must be at least 16, to hold the largest message")
        if max(self.port, self.operator_port) > 65535:
            raise Refused("A port is at most 65535")
        if unknown := set(self.webhook_events) - set(EVENTS):
            raise Refused(f"There is no webhook event {min(unknown)!r}. The events are: {', '.join(EVENTS)}")
        if not all(_is_web_address(url) for url in (*self.webhooks, *self.broker_admins)):
            raise Refused("`broker_admin`, its spares and each of `webhooks` must be an http:// or https:// URL")
        if (self.operator_certificate is None) != (self.operator_key is None):
            raise Refused("`operator_certificate` and `operator_key` go together")
        if self.puppet not in (None, *RELEASES):
            raise Refused(f"`puppet` must be {' or '.join(map(str, RELEASES))}")
        if self.git.url and not self.git.secret:
            raise Refused("git.url needs git.secret, with which the git server signs its webhook")
        if not re.fullmatch(r"([1-9][0-9]{0,6}|([1-9][0-9]?|100)%)?", self.git.batch):
            raise Refused('git.batch is a number of nodes such as "5", or a share from "1%" to "100%"')
        for pattern in self.confined_environments:
            if not re.fullmatch(r"!?[\w*]{1,100}", pattern, re.ASCII):
                raise Refused(f"confined_environments: {pattern!r} is not an environment's name, or one with * in it")
        for name in self.reports:
            if not re.fullmatch(r"[\w-]{1,100}", name, re.ASCII):
                raise Refused(f'{name!r} is not the name of a report processor. Write reports = ["log", "store"]')
        if "http" in self.reports and not _is_web_address(self.report_processors.settings.get("reporturl", "")):
            raise Refused("The report processor http needs report_processors.settings.reporturl, an http(s):// URL")

    @property
    def processor_names(self) -> tuple[str, ...]:
        return tuple(name for name in dict.fromkeys(self.reports) if name not in IDLE_PROCESSORS)

    @property
    def broker_admins(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.broker_admin, *self.spare_broker_admins)))

    @property
    def database_url(self) -> str:
        return self.database or f"sqlite:///{self.state_dir / 'muster.db'}"

    @property
    def operator_is_local(self) -> bool:
        return _is_loopback(self.operator_listen)

    @property
    def operator_uses_tls(self) -> bool:
        """Tokens never cross a network in the clear."""
        return self.operator_tls or self.operator_certificate is not None or not self.operator_is_local

    @property
    def operator_url(self) -> str:
        host = self.names[0] if self.operator_uses_tls else self.operator_listen
        scheme = "https" if self.operator_uses_tls else "http"
        if ":" in host:
            host = f"[{host}]"
        return f"{scheme}://{host}:{self.operator_port}"


def is_private_channel(url: str) -> bool:
    return _is_web_address(url) and (urlsplit(url).scheme == "https" or _is_loopback(urlsplit(url).hostname or ""))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False
