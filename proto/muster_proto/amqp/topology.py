"""The broker's exchanges and queues, and what each role may do with them."""

from typing import Any, Final, NamedTuple

from pika.adapters.blocking_connection import BlockingChannel
from pika.exceptions import ChannelClosedByBroker
from pika.spec import PRECONDITION_FAILED

from muster_proto.pki.identity import Identity, Role

REQUESTS_EXCHANGE: Final = "muster.requests"
REPORTS_EXCHANGE: Final = "muster.results"
INBOX_EXCHANGE: Final = "muster.inboxes"
STATE_EXCHANGE: Final = "muster.state"
DEAD_EXCHANGE: Final = "muster.dead"
DEATHS_EXCHANGE: Final = "muster.deaths"
KEPT_DEATHS: Final = ("rejected", "delivery_limit")
"""RabbitMQ's reasons for a dead letter that someone should see. A request that expired is only dropped."""
DELIVERY_LIMIT: Final = 10
RESULT_DELIVERY_LIMIT: Final = 1000
"""Each lost connection counts against all that an orchestrator held, and a report must outlast a flapping network."""
MESSAGES_A_MEGABYTE: Final = 256


class Route(NamedTuple):
    """Where to publish. For a shared queue, the key is the queue's name."""

    exchange: str
    key: str

    @property
    def is_durable(self) -> bool:
        return True


class TransientRoute(Route):
    """A route for what is sent again if it is lost, so that the broker need not write each message to its disk."""

    @property
    def is_durable(self) -> bool:
        return False


ON_DEMAND: Final = Route(REQUESTS_EXCHANGE, "muster.compile.on-demand")
SCHEDULED: Final = Route(REQUESTS_EXCHANGE, "muster.compile.scheduled")
PREVIEWS: Final = Route(REQUESTS_EXCHANGE, "muster.compile.previews")
REPORTS: Final = Route(REPORTS_EXCHANGE, "muster.reports")
RECORDS: Final = Route(REPORTS_EXCHANGE, "muster.records")
EVENTS: Final = Route(REPORTS_EXCHANGE, "muster.events")
DEAD_LETTERS: Final = Route(DEATHS_EXCHANGE, "muster.dead-letters")
STATE: Final = Route(STATE_EXCHANGE, "")

COMPILE_ROUTES: Final = (ON_DEMAND, SCHEDULED, PREVIEWS)
SHARED_ROUTES: Final = (*COMPILE_ROUTES, REPORTS, RECORDS, EVENTS)

NODE_QUEUE_ARGUMENTS: Final[dict[str, Any]] = {
    "x-queue-type": "classic",
    "x-max-length": 100,
    "x-max-length-bytes": 32 * 2**20,
    "x-message-ttl": 3_600_000,
}


class Permissions(NamedTuple):
    """RabbitMQ's three patterns for a user in a virtual host."""

    configure: str
    write: str
    read: str


def node_queue(name: str, secret: str | None = None) -> str:
    """The broker lets in a revoked certificate whose name is in use again, so the successor's queue has a secret."""
    return f"muster.node.{name}/{secret}" if secret else f"muster.node.{name}"


def private_queue(name: str, suffix: str) -> str:
    """A queue that lasts as long as one connection of a service."""
    return f"muster.private.{name}/{suffix}"


def inbox(name: str, instance: str = "") -> Route:
    """A node's inbox, or that of one process of a service."""
    return Route(INBOX_EXCHANGE, f"{name}/{instance}" if instance else name)


def answer_route(sender: Identity, instance: str) -> Route:
    return TransientRoute(*inbox(sender.name, "" if sender.role is Role.NODE else instance))


def command_route(node: str) -> Route:
    return TransientRoute(*inbox(node))


def permissions(role: Role, name: str, queue_secret: str | None = None) -> Permissions:
    """`name` is the broker user: the certificate's common name."""
    private = _literal(private_queue(name, "")) + "[a-z0-9]+"
    if role is Role.ORCHESTRATOR:
        return Permissions(r"^muster\.", r"^muster\.", r"^muster\.")
    if role is Role.NODE:
        return Permissions("^$", _any_of(REQUESTS_EXCHANGE, REPORTS_EXCHANGE), _any_of(node_queue(name, queue_secret)))
    if role is Role.WORKER:
        write, read = (REPORTS_EXCHANGE, INBOX_EXCHANGE), (STATE_EXCHANGE, *(route.key for route in COMPILE_ROUTES))
        return Permissions(f"^{private}$", f"{_any_of(*write)}|^{private}$", f"{_any_of(*read)}|^{private}$")
    if role is Role.GATEWAY:
        write, read = (REQUESTS_EXCHANGE, REPORTS_EXCHANGE), (STATE_EXCHANGE, INBOX_EXCHANGE)
        return Permissions(f"^{private}$", f"{_any_of(*write)}|^{private}$", f"{_any_of(*read)}|^{private}$")
    return Permissions("^$", "^$", "^$")


def declare(channel: BlockingChannel) -> None:
    """Everything that the fleet shares. Only the orchestrator may call this."""
    for exchange in (REQUESTS_EXCHANGE, REPORTS_EXCHANGE, INBOX_EXCHANGE):
        channel.exchange_declare(exchange, "direct", durable=True)
    for exchange in (STATE_EXCHANGE, DEAD_EXCHANGE):
        channel.exchange_declare(exchange, "fanout", durable=True)
    _declare_dead_letters(channel)
    for route in SHARED_ROUTES:
        limit = DELIVERY_LIMIT if route in COMPILE_ROUTES else RESULT_DELIVERY_LIMIT
        arguments = {"x-queue-type": "quorum", "x-delivery-limit": limit}
        _declare_queue(channel, route, {**arguments, "x-dead-letter-exchange": DEAD_EXCHANGE})


def shared_queue_policy(megabytes: int) -> dict[str, Any]:
    """Bounds each shared queue. It is a policy, since the arguments of a queue that exists can't be changed."""
    limits = {"max-length-bytes": megabytes * 2**20, "max-length": megabytes * MESSAGES_A_MEGABYTE}
    return {
        "pattern": _any_of(*(route.key for route in SHARED_ROUTES)),
        "apply-to": "queues",
        # Below that of any policy of the operator's own.
        "priority": -1,
        "definition": {**limits, "overflow": "reject-publish"},
    }


def declare_node(channel: BlockingChannel, name: str, secret: str | None = None, *, replicated: bool = False) -> None:
    """A queue of the other kind is replaced. Unless it is replicated, a queue is away while its broker node is."""
    arguments = NODE_QUEUE_ARGUMENTS | ({"x-queue-type": "quorum"} if replicated else {})
    queue = node_queue(name, secret)
    if secret:
        channel.queue_delete(node_queue(name))
    try:
        # A refusal closes the channel that it came on.
        with channel.connection.channel() as trial:
            trial.queue_declare(queue, durable=True, arguments=arguments)
    except ChannelClosedByBroker as error:
        if error.reply_code != PRECONDITION_FAILED:
            raise
        channel.queue_delete(queue)
        channel.queue_declare(queue, durable=True, arguments=arguments)
    channel.queue_bind(queue, *inbox(name))


def _declare_dead_letters(channel: BlockingChannel) -> None:
    queue, arguments = DEAD_LETTERS.key, {"x-queue-type": "quorum", "x-max-length-bytes": 256 * 2**20}
    channel.queue_declare(queue, durable=True, arguments=arguments)
    channel.exchange_declare(DEATHS_EXCHANGE, "headers", durable=True)
    for reason in KEPT_DEATHS:
        channel.queue_bind(queue, DEATHS_EXCHANGE, "", {"x-match": "all-with-x", "x-first-death-reason": reason})
    channel.exchange_bind(DEATHS_EXCHANGE, DEAD_EXCHANGE)
    # The first release bound it here.
    channel.queue_unbind(queue, DEAD_EXCHANGE, queue)


def _declare_queue(channel: BlockingChannel, route: Route, arguments: dict[str, Any]) -> None:
    channel.queue_declare(route.key, durable=True, arguments=arguments)
    channel.queue_bind(route.key, *route)


def _literal(name: str) -> str:
    """Of the characters that names may hold, only the dot means something in a pattern."""
    return name.replace(".", r"\.")


def _any_of(*names: str) -> str:
    return f"^({'|'.join(map(_literal, names))})$"
