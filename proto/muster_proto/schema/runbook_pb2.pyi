from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RunbookCall(_message.Message):
    __slots__ = ("purpose", "number", "turn", "question", "reason")
    class Purpose(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        TAKE: _ClassVar[RunbookCall.Purpose]
        ASK: _ClassVar[RunbookCall.Purpose]
        KEEP: _ClassVar[RunbookCall.Purpose]
        RELEASE: _ClassVar[RunbookCall.Purpose]
        FAIL: _ClassVar[RunbookCall.Purpose]
    TAKE: RunbookCall.Purpose
    ASK: RunbookCall.Purpose
    KEEP: RunbookCall.Purpose
    RELEASE: RunbookCall.Purpose
    FAIL: RunbookCall.Purpose
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    purpose: RunbookCall.Purpose
    number: int
    turn: int
    question: bytes
    reason: str
    def __init__(self, purpose: _Optional[_Union[RunbookCall.Purpose, str]] = ..., number: _Optional[int] = ..., turn: _Optional[int] = ..., question: _Optional[bytes] = ..., reason: _Optional[str] = ...) -> None: ...
