from muster_proto.schema import catalog_pb2 as _catalog_pb2
from muster_proto.schema import fleet_pb2 as _fleet_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ActionCommand(_message.Message):
    __slots__ = ("job_id", "state", "cancel")
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    CANCEL_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    state: _fleet_pb2.NodeState
    cancel: bool
    def __init__(self, job_id: _Optional[str] = ..., state: _Optional[_Union[_fleet_pb2.NodeState, _Mapping]] = ..., cancel: _Optional[bool] = ...) -> None: ...

class ActionRequest(_message.Message):
    __slots__ = ("job_id",)
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    def __init__(self, job_id: _Optional[str] = ...) -> None: ...

class ActionOrder(_message.Message):
    __slots__ = ("job_id", "action", "grants", "seconds")
    class GrantsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    GRANTS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    action: bytes
    grants: _containers.ScalarMap[str, str]
    seconds: float
    def __init__(self, job_id: _Optional[str] = ..., action: _Optional[bytes] = ..., grants: _Optional[_Mapping[str, str]] = ..., seconds: _Optional[float] = ...) -> None: ...

class ActionProgress(_message.Message):
    __slots__ = ("job_id", "sequence", "text")
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    sequence: int
    text: str
    def __init__(self, job_id: _Optional[str] = ..., sequence: _Optional[int] = ..., text: _Optional[str] = ...) -> None: ...

class ActionResult(_message.Message):
    __slots__ = ("job_id", "value")
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    value: bytes
    def __init__(self, job_id: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...

class ParameterRequest(_message.Message):
    __slots__ = ("environment", "version", "task", "values", "words", "confined_version", "state_number")
    class WordsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    CONFINED_VERSION_FIELD_NUMBER: _ClassVar[int]
    STATE_NUMBER_FIELD_NUMBER: _ClassVar[int]
    environment: str
    version: str
    task: bytes
    values: bytes
    words: _containers.ScalarMap[str, str]
    confined_version: str
    state_number: int
    def __init__(self, environment: _Optional[str] = ..., version: _Optional[str] = ..., task: _Optional[bytes] = ..., values: _Optional[bytes] = ..., words: _Optional[_Mapping[str, str]] = ..., confined_version: _Optional[str] = ..., state_number: _Optional[int] = ...) -> None: ...

class ParameterAnswer(_message.Message):
    __slots__ = ("values", "failure")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    values: bytes
    failure: _catalog_pb2.Failure
    def __init__(self, values: _Optional[bytes] = ..., failure: _Optional[_Union[_catalog_pb2.Failure, _Mapping]] = ...) -> None: ...
