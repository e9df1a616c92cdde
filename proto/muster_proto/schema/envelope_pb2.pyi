from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class Envelope(_message.Message):
    __slots__ = ("format", "certificate", "header", "payload", "signature")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    format: int
    certificate: bytes
    header: bytes
    payload: bytes
    signature: bytes
    def __init__(self, format: _Optional[int] = ..., certificate: _Optional[bytes] = ..., header: _Optional[bytes] = ..., payload: _Optional[bytes] = ..., signature: _Optional[bytes] = ...) -> None: ...

class Header(_message.Message):
    __slots__ = ("kind", "id", "sender", "recipient", "sent", "expires", "seal_key", "reply_key", "inbox", "answers")
    KIND_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    SENDER_FIELD_NUMBER: _ClassVar[int]
    RECIPIENT_FIELD_NUMBER: _ClassVar[int]
    SENT_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_FIELD_NUMBER: _ClassVar[int]
    SEAL_KEY_FIELD_NUMBER: _ClassVar[int]
    REPLY_KEY_FIELD_NUMBER: _ClassVar[int]
    INBOX_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    kind: str
    id: str
    sender: str
    recipient: str
    sent: float
    expires: float
    seal_key: bytes
    reply_key: bytes
    inbox: str
    answers: str
    def __init__(self, kind: _Optional[str] = ..., id: _Optional[str] = ..., sender: _Optional[str] = ..., recipient: _Optional[str] = ..., sent: _Optional[float] = ..., expires: _Optional[float] = ..., seal_key: _Optional[bytes] = ..., reply_key: _Optional[bytes] = ..., inbox: _Optional[str] = ..., answers: _Optional[str] = ...) -> None: ...
