"""Keeps the broker's users, rights and queues in step with the fleet's members."""

import ssl
import threading
from collections import Counter, deque
from collections.abc import Mapping
from typing import Any, Final
from urllib.parse import quote

import httpx

from muster_orchestrator.context import AppContext
from muster_orchestrator.settings import Settings
from muster_orchestrator.store.broker_users import all_users, finish_user, has_unsettled, set_settled, unsettled_users
from muster_orchestrator.store.rows import BrokerUserRow
from muster_proto.amqp import topology
from muster_proto.errors import Refused, Unavailable
from muster_proto.pki.identity import Role
from muster_proto.wire.envelope import EnvelopeCodec

USERS_A_STEP: Final = 100
POLICY: Final = "muster-limits"


def management_client(settings: Settings, spare: str = "") -> httpx.Client:
    if not settings.broker_admin:
        raise Refused("The setting broker_admin is needed: the URL of RabbitMQ's management API, with a login")
    url = httpx.URL(spare or settings.broker_admin)
    trusted = ssl.create_default_context(cafile=settings.broker_admin_ca or settings.state_dir / "ca.pem")
    # Puppet's CA lets every node serve TLS under its common name, and this connection carries a password.
    trusted.hostname_checks_common_name = settings.broker_admin_ca is not None
    return httpx.Client(
        base_url=url.copy_with(username=None, password=None),
        auth=(url.username, url.password),
        verify=trusted,
        timeout=30,
        trust_env=False,
    )


class BrokerAdmin:
    """Administers the broker: users through RabbitMQ's management API, and queues through AMQP."""

    def __init__(self, context: AppContext, codec: EnvelopeCodec) -> None:
        settings = context.settings
        self._context = context
        self._codec = codec
        self._host = quote(settings.broker.virtual_host, safe="")
        self._apis: deque[httpx.Client] = deque()
        self._lock = threading.Lock()
        self.reload_trust()

    def reload_trust(self) -> None:
        settings = self._context.settings
        apis = deque(management_client(settings, spare) for spare in ("", *settings.spare_broker_admins))
        with self._lock:
            self.close()
            self._apis = apis

    def _call(self, method: str, path: str, content: Mapping[str, Any] | None = None) -> Any:
        """It stays with whichever of the cluster's nodes answered last."""
        for _ in range(len(self._apis) - 1):
            try:
                return self._call_first(method, path, content)
            except Unavailable:
                self._apis.rotate(-1)
        return self._call_first(method, path, content)

    def _call_first(self, method: str, path: str, content: Mapping[str, Any] | None) -> Any:
        try:
            response = self._apis[0].request(method, f"/api/{path}", json=content)
        except httpx.HTTPError as error:
            raise Unavailable(f"The broker's management API does not answer: {error}") from None
        if not response.is_success and (method, response.status_code) != ("DELETE", 404):
            raise Unavailable(f"The broker's management API answered {response.status_code} to {method} {path}")
        return response.json() if method == "GET" else None

    def _grant(self, name: str, role: Role, queue_secret: str | None = None) -> None:
        user = quote(name, safe="")
        # With no password, only a certificate logs in.
        self._call("PUT", f"users/{user}", {"password_hash": "", "tags": ""})
        self._call("PUT", f"permissions/{self._host}/{user}", topology.permissions(role, name, queue_secret)._asdict())

    def prepare(self) -> None:
        """Declares what the fleet shares, and notes the members that the broker lacks or has in another form."""
        with self._lock:
            self._call("PUT", f"vhosts/{self._host}", {})
            kind = "quorum" if self._context.settings.replicate_node_queues else "classic"
            queues = self._call("GET", f"queues/{self._host}?disable_stats=true&columns=name,type")
            self._note_losses({queue["name"] for queue in queues if queue.get("type", kind) != kind})
            self._limit_queues()

    def audit(self) -> None:
        """A broker node that was cut off forgets what it was told meanwhile, and no one hears of that."""
        with self._lock:
            self._note_losses(set())

    def _note_losses(self, unfit_queues: set[str]) -> None:
        rights: dict[str, dict[str, str]] = {
            entry["user"]: entry for entry in self._call("GET", f"vhosts/{self._host}/permissions")
        }

        def has_rights(name: str, role: str, queue_secret: str | None = None) -> bool:
            needed = topology.permissions(Role(role), name, queue_secret)
            return needed._asdict().items() <= rights.get(name, {}).items()

        me = self._codec.credentials.identity
        if not has_rights(me.name, me.role):
            self._grant(me.name, me.role)
        with self._context.settings.broker.channel(self._codec.credentials) as channel:
            topology.declare(channel)
        bindings = self._call("GET", f"exchanges/{self._host}/{topology.INBOX_EXCHANGE}/bindings/source")
        inboxes = {binding["destination"] for binding in bindings} - unfit_queues

        def is_whole(name: str, role: str, queue_secret: str | None) -> bool:
            has_inbox = role != Role.NODE or topology.node_queue(name, queue_secret) in inboxes
            return has_inbox and has_rights(name, role, queue_secret)

        with self._context.database.write() as connection:
            users = all_users(connection)
            lost = [user["name"] for user in users if not is_whole(user["name"], user["role"], user["queue_secret"])]
            set_settled(connection, lost, False)
            set_settled(connection, [me.name], True)

    def _limit_queues(self) -> None:
        """Setting a policy makes the broker look at every queue, so one that stands is left alone."""
        policy = topology.shared_queue_policy(self._context.settings.queue_limit_mb)
        if not any(policy.items() <= found.items() for found in self._call("GET", f"policies/{self._host}")):
            self._call("PUT", f"policies/{self._host}/{POLICY}", policy)

    def sync_users(self, name: str | None = None) -> None:
        """Carries out what the database says is outstanding: all of it, or enough to cover one name."""
        while True:
            with self._context.database.read() as connection:
                if not has_unsettled(connection, name):
                    return
            with self._lock:
                # Others who wait for their turn are served over the same connection.
                with self._context.database.read() as connection:
                    users = unsettled_users(connection, name, USERS_A_STEP)
                self._sync(users)

    def _sync(self, users: list[BrokerUserRow]) -> None:
        for user in users:
            if not _is_admitted(user):
                # Deleting a user closes its connections, which clearing its rights would not.
                self._call("DELETE", f"users/{quote(user['name'], safe='')}")
        if nodes := [user for user in users if user["role"] == Role.NODE]:
            replicated = self._context.settings.replicate_node_queues
            with self._context.settings.broker.channel(self._codec.credentials) as channel:
                for node in nodes:
                    if node["wanted"]:
                        topology.declare_node(channel, node["name"], node["queue_secret"], replicated=replicated)
                    else:
                        channel.queue_delete(topology.node_queue(node["name"], node["queue_secret"]))
        for user in filter(_is_admitted, users):
            self._grant(user["name"], Role(user["role"]), user["queue_secret"])
        with self._context.database.write() as connection:
            for user in users:
                finish_user(connection, user)

    def queue_depths(self) -> dict[str, int]:
        """The messages waiting in each shared queue, by its name without the prefix."""
        with self._context.settings.broker.channel(self._codec.credentials) as channel:
            depths = {}
            for route in (*topology.SHARED_ROUTES, topology.DEAD_LETTERS):
                declared = channel.queue_declare(route.key, passive=True)
                depths[route.key.removeprefix("muster.")] = declared.method.message_count or 0
            return depths

    def publishing_rates(self) -> Counter[str]:
        """The messages a second of each user, by the broker's statistics, which lag by their interval."""
        rates: Counter[str] = Counter()
        with self._lock:
            channels = self._call("GET", f"vhosts/{self._host}/channels?columns=user,message_stats.publish_details")
        for channel in channels:
            # RabbitMQ gives an empty list for an empty table.
            published = (channel.get("message_stats") or {}).get("publish_details") or {}
            rates[channel.get("user", "")] += round(published.get("rate", 0))
        return rates

    def close(self) -> None:
        for api in list(self._apis):
            api.close()


def _is_admitted(user: BrokerUserRow) -> bool:
    return user["wanted"] and user["suspended_until"] is None
