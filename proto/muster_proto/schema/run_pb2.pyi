from muster_proto.schema import fleet_pb2 as _fleet_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RunCommand(_message.Message):
    __slots__ = ("job_id", "run_id", "state", "noop", "tags", "skip_tags", "environment")
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    NOOP_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    SKIP_TAGS_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    run_id: str
    state: _fleet_pb2.NodeState
    noop: bool
    tags: _containers.RepeatedScalarFieldContainer[str]
    skip_tags: _containers.RepeatedScalarFieldContainer[str]
    environment: str
    def __init__(self, job_id: _Optional[str] = ..., run_id: _Optional[str] = ..., state: _Optional[_Union[_fleet_pb2.NodeState, _Mapping]] = ..., noop: _Optional[bool] = ..., tags: _Optional[_Iterable[str]] = ..., skip_tags: _Optional[_Iterable[str]] = ..., environment: _Optional[str] = ...) -> None: ...

class CancelCommand(_message.Message):
    __slots__ = ("job_id", "probe")
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    PROBE_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    probe: bool
    def __init__(self, job_id: _Optional[str] = ..., probe: _Optional[bool] = ...) -> None: ...

class CommandAck(_message.Message):
    __slots__ = ("job_id", "stage")
    class Stage(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        ACCEPTED: _ClassVar[CommandAck.Stage]
        STARTED: _ClassVar[CommandAck.Stage]
        FINISHED: _ClassVar[CommandAck.Stage]
        CANCELLED: _ClassVar[CommandAck.Stage]
    ACCEPTED: CommandAck.Stage
    STARTED: CommandAck.Stage
    FINISHED: CommandAck.Stage
    CANCELLED: CommandAck.Stage
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    stage: CommandAck.Stage
    def __init__(self, job_id: _Optional[str] = ..., stage: _Optional[_Union[CommandAck.Stage, str]] = ...) -> None: ...

class Report(_message.Message):
    __slots__ = ("run_id", "job_ids", "started", "finished", "status", "source", "environment", "version", "catalog_digest", "state_number", "noop", "preview", "frozen", "error", "details", "interval", "release", "node_certificate", "partial", "other_environment")
    class Status(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        UNCHANGED: _ClassVar[Report.Status]
        CHANGED: _ClassVar[Report.Status]
        FAILED: _ClassVar[Report.Status]
        SKIPPED: _ClassVar[Report.Status]
    UNCHANGED: Report.Status
    CHANGED: Report.Status
    FAILED: Report.Status
    SKIPPED: Report.Status
    class Source(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        NONE: _ClassVar[Report.Source]
        COMPILED: _ClassVar[Report.Source]
        CACHED: _ClassVar[Report.Source]
        LAST_GOOD: _ClassVar[Report.Source]
    NONE: Report.Source
    COMPILED: Report.Source
    CACHED: Report.Source
    LAST_GOOD: Report.Source
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    JOB_IDS_FIELD_NUMBER: _ClassVar[int]
    STARTED_FIELD_NUMBER: _ClassVar[int]
    FINISHED_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CATALOG_DIGEST_FIELD_NUMBER: _ClassVar[int]
    STATE_NUMBER_FIELD_NUMBER: _ClassVar[int]
    NOOP_FIELD_NUMBER: _ClassVar[int]
    PREVIEW_FIELD_NUMBER: _ClassVar[int]
    FROZEN_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    NODE_CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    PARTIAL_FIELD_NUMBER: _ClassVar[int]
    OTHER_ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    run_id: str
    job_ids: _containers.RepeatedScalarFieldContainer[str]
    started: float
    finished: float
    status: Report.Status
    source: Report.Source
    environment: str
    version: str
    catalog_digest: str
    state_number: int
    noop: bool
    preview: bool
    frozen: bool
    error: str
    details: bytes
    interval: float
    release: str
    node_certificate: bytes
    partial: bool
    other_environment: bool
    def __init__(self, run_id: _Optional[str] = ..., job_ids: _Optional[_Iterable[str]] = ..., started: _Optional[float] = ..., finished: _Optional[float] = ..., status: _Optional[_Union[Report.Status, str]] = ..., source: _Optional[_Union[Report.Source, str]] = ..., environment: _Optional[str] = ..., version: _Optional[str] = ..., catalog_digest: _Optional[str] = ..., state_number: _Optional[int] = ..., noop: _Optional[bool] = ..., preview: _Optional[bool] = ..., frozen: _Optional[bool] = ..., error: _Optional[str] = ..., details: _Optional[bytes] = ..., interval: _Optional[float] = ..., release: _Optional[str] = ..., node_certificate: _Optional[bytes] = ..., partial: _Optional[bool] = ..., other_environment: _Optional[bool] = ...) -> None: ...
