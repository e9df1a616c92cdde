"""Signs and seals messages, and verifies them before anything else looks inside.

An envelope holds its sender's certificate, a header, a payload and a signature of the last two. A sealed payload is
encrypted to the recipient's key before it is signed. Reading checks the certificate and the signature first, then the
header's kind, recipient and expiry, and only then unseals and parses the payload.
"""

import os
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Final, Generic, TypeVar

from google.protobuf.message import DecodeError, Message

from muster_proto import messages
from muster_proto.errors import Refused
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.identity import Identity, Role, Trust
from muster_proto.pki.keys import sign, verifies
from muster_proto.schema.envelope_pb2 import Envelope, Header
from muster_proto.wire.sealing import SealKey

M = TypeVar("M", bound=Message)
M_co = TypeVar("M_co", bound=Message, covariant=True)

FORMAT: Final = 1
ENVELOPE_LIMIT: Final = 15 * 2**20
"""Just under RabbitMQ 4's largest message."""
INBOX: Final = re.compile(r"[a-z0-9]{0,32}")
HOUR: Final = 3600.0
FOREVER: Final = 100 * 365 * 24 * HOUR

POOL: Final = "role:worker"
ORCHESTRATOR: Final = "role:orchestrator"

SENDERS: Final[dict[type[Message], tuple[Role, ...]]] = {
    messages.CatalogRequest: (Role.NODE, Role.GATEWAY),
    messages.Report: (Role.NODE, Role.GATEWAY),
    messages.BucketRequest: (Role.NODE, Role.GATEWAY),
    messages.CommandAck: (Role.NODE,),
    messages.ActionRequest: (Role.NODE,),
    messages.ActionProgress: (Role.NODE,),
    messages.ActionResult: (Role.NODE,),
    messages.ActionCommand: (Role.ORCHESTRATOR,),
    messages.ActionOrder: (Role.ORCHESTRATOR,),
    messages.ParameterRequest: (Role.ORCHESTRATOR,),
    messages.ParameterAnswer: (Role.WORKER,),
    messages.LocateRequest: (Role.GATEWAY, Role.ORCHESTRATOR),
    messages.FactsUpload: (Role.GATEWAY,),
    messages.PuppetCaRequest: (Role.GATEWAY,),
    messages.LocateAnswer: (Role.WORKER,),
    messages.CatalogAnswer: (Role.WORKER,),
    messages.PreviewAnswer: (Role.WORKER,),
    messages.ValidateAnswer: (Role.WORKER,),
    messages.CompileRecord: (Role.WORKER,),
    messages.WorkerPresence: (Role.WORKER,),
    messages.FloodNotice: (Role.WORKER,),
    messages.InventoryRequest: (Role.WORKER,),
    messages.BundleDigests: (Role.WORKER,),
    messages.GroupsRequest: (Role.WORKER,),
    messages.RunbookCall: (Role.WORKER,),
    messages.StateRequest: (Role.WORKER, Role.GATEWAY),
    messages.ManifestRequest: (Role.WORKER, Role.GATEWAY),
    messages.BlobRequest: (Role.NODE, Role.WORKER, Role.GATEWAY),
    messages.MountRequest: (Role.NODE, Role.GATEWAY),
    messages.RenewRequest: (Role.NODE, Role.WORKER, Role.GATEWAY),
    messages.KeysRequest: (Role.NODE, Role.WORKER, Role.GATEWAY, Role.BROKER),
    messages.FleetState: (Role.ORCHESTRATOR,),
    messages.NodeState: (Role.ORCHESTRATOR,),
    messages.RunCommand: (Role.ORCHESTRATOR,),
    messages.CancelCommand: (Role.ORCHESTRATOR,),
    messages.PreviewRequest: (Role.ORCHESTRATOR,),
    messages.ValidateRequest: (Role.ORCHESTRATOR,),
}
"""The roles that may send each kind of message."""


def new_id() -> str:
    return os.urandom(16).hex()


def parse(kind: type[M], content: bytes) -> M:
    try:
        return kind.FromString(content)
    except DecodeError:
        raise Refused(f"The {kind.__name__} is malformed") from None


def claimed_kind(content: bytes) -> str:
    """The kind of message that an envelope says it holds, unverified, or `unknown`."""
    try:
        kind = parse(Header, parse(Envelope, content).header).kind
    except Refused:
        return "unknown"
    return kind if any(known.__name__ == kind for known in SENDERS) else "unknown"


@dataclass(frozen=True, slots=True)
class VerifiedMessage(Generic[M_co]):
    """A message whose sender, recipient and expiry have been verified."""

    sender: Identity
    header: Header
    message: M_co

    @property
    def waited(self) -> float:
        """Seconds since it was sent. It is bounded, so that one node's clock can't swamp the fleet's figures."""
        return min(max(0, time.time() - self.header.sent), HOUR)


class EnvelopeCodec:
    """One identity's envelopes. Safe to share among threads.

    `seal_key` opens what is sealed to it: the pool's for a worker, the orchestrator's own, or a random one.
    """

    def __init__(self, credentials: Credentials, seal_key: SealKey | None = None) -> None:
        self.credentials = credentials
        """Replaced when the certificate is renewed."""
        self.trust = Trust(credentials.ca)
        self.seal_key = seal_key or SealKey()
        self.fleet_keys: Mapping[str, bytes] = {}
        """By recipient, the present keys of the pool and the orchestrator. They overrule an older one in `seal_to`."""
        self._opening_keys: Sequence[SealKey] = (self.seal_key,)
        self._sending_key = SealKey()

    def open_with(self, current: bytes, *others: bytes) -> None:
        """Takes the secrets of its seal keys, of which a rotation leaves two for a while."""
        self._opening_keys = [SealKey(secret) for secret in (current, *others)]
        self.seal_key = self._opening_keys[0]

    def write(
        self,
        message: Message,
        recipient: str,
        *,
        seal_to: bytes | None = None,
        lifetime: float = HOUR,
        message_id: str = "",
        inbox: str = "",
        answers: str = "",
    ) -> bytes:
        credentials = self.credentials
        now = time.time()
        header = Header(
            kind=message.DESCRIPTOR.name,
            id=message_id or new_id(),
            sender=credentials.identity.name,
            recipient=recipient,
            sent=now,
            expires=now + lifetime,
            seal_key=b"" if seal_to is None else self._sending_key.public,
            reply_key=self.seal_key.public,
            inbox=inbox,
            answers=answers,
        ).SerializeToString()
        payload = message.SerializeToString()
        if seal_to is not None:
            payload = self._sending_key.seal(self.fleet_keys.get(recipient, seal_to), payload, header)
        envelope = Envelope(
            format=FORMAT,
            certificate=credentials.certificate,
            header=header,
            payload=payload,
            signature=sign(credentials.key, _signed(header, payload)),
        )
        return _within_limit(envelope.SerializeToString())

    def answer(self, verified: VerifiedMessage[Message], message: Message) -> bytes:
        header = verified.header
        return self.write(message, verified.sender.name, seal_to=header.reply_key, answers=header.id)

    def read(
        self, content: bytes, *kinds: type[M], user: str | None = None, recipient: str | None = None, grace: float = 0
    ) -> VerifiedMessage[M]:
        """Raises `Refused` unless this is one of `kinds`, for us, from a role that may send it.

        `user` is the broker's word on who published it, and is given for everything that came from a queue.
        `recipient` and `grace` are for an envelope that another party shows as proof.
        """
        envelope = parse(Envelope, _within_limit(content))
        if envelope.format != FORMAT:
            raise Refused(f"The envelope has format {envelope.format}, and this muster reads format {FORMAT}")
        sender = self.trust.identify(envelope.certificate)
        signed_header = envelope.header
        payload = envelope.payload
        if not verifies(sender.key, envelope.signature, _signed(signed_header, payload)):
            raise Refused(f"The signature is not that of {sender.name}")
        header = parse(Header, signed_header)
        if header.sender != sender.name or user not in (None, sender.name):
            raise Refused(f"The message is signed by {sender.name} but sent under another name")
        kind = next((kind for kind in kinds if kind.__name__ == header.kind), None)
        if kind is None or sender.role not in SENDERS[kind]:
            raise Refused(f"{sender.name} may not send {header.kind[:40]!r} here")
        me = self.credentials.identity
        if header.recipient not in ((recipient,) if recipient else (me.name, f"role:{me.role}")):
            raise Refused(f"The {header.kind} from {sender.name} is for another recipient")
        if not time.time() <= header.expires + grace:
            raise Refused(f"The {header.kind} from {sender.name} has expired, or a clock is wrong")
        if len(header.id) > 64 or not INBOX.fullmatch(header.inbox):
            raise Refused(f"The {header.kind} from {sender.name} has a malformed id or inbox")
        if not 0 <= header.sent <= 10 * FOREVER:
            raise Refused(f"The {header.kind} from {sender.name} has a malformed time")
        if header.seal_key:
            payload = self._unseal(header.seal_key, payload, signed_header)
        return VerifiedMessage(sender, header, parse(kind, payload))

    def _unseal(self, sender: bytes, payload: bytes, header: bytes) -> bytes:
        *others, last = self._opening_keys
        for key in others:
            with suppress(Refused):
                return key.unseal(sender, payload, header)
        return last.unseal(sender, payload, header)


def _signed(header: bytes, payload: bytes) -> bytes:
    return b"".join((b"muster envelope 1\0", len(header).to_bytes(4), header, payload))


def _within_limit(content: bytes) -> bytes:
    if len(content) > ENVELOPE_LIMIT:
        raise Refused(f"The message has {len(content)} bytes, past the limit of {ENVELOPE_LIMIT}")
    return content
