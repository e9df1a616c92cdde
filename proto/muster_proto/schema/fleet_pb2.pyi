from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class FleetState(_message.Message):
    __slots__ = ("number", "environments", "freezes", "revoked", "exports_revision", "cache_epoch", "adopted", "topics", "keys_revision", "runbook_waiting", "grouped_environments", "branch_pins", "confined")
    class EnvironmentsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Environment
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Environment, _Mapping]] = ...) -> None: ...
    class TopicsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class GroupedEnvironmentsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Environment
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Environment, _Mapping]] = ...) -> None: ...
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENTS_FIELD_NUMBER: _ClassVar[int]
    FREEZES_FIELD_NUMBER: _ClassVar[int]
    REVOKED_FIELD_NUMBER: _ClassVar[int]
    EXPORTS_REVISION_FIELD_NUMBER: _ClassVar[int]
    CACHE_EPOCH_FIELD_NUMBER: _ClassVar[int]
    ADOPTED_FIELD_NUMBER: _ClassVar[int]
    TOPICS_FIELD_NUMBER: _ClassVar[int]
    KEYS_REVISION_FIELD_NUMBER: _ClassVar[int]
    RUNBOOK_WAITING_FIELD_NUMBER: _ClassVar[int]
    GROUPED_ENVIRONMENTS_FIELD_NUMBER: _ClassVar[int]
    BRANCH_PINS_FIELD_NUMBER: _ClassVar[int]
    CONFINED_FIELD_NUMBER: _ClassVar[int]
    number: int
    environments: _containers.MessageMap[str, Environment]
    freezes: _containers.RepeatedCompositeFieldContainer[Freeze]
    revoked: _containers.RepeatedScalarFieldContainer[str]
    exports_revision: int
    cache_epoch: int
    adopted: _containers.RepeatedScalarFieldContainer[str]
    topics: _containers.ScalarMap[str, int]
    keys_revision: int
    runbook_waiting: bool
    grouped_environments: _containers.MessageMap[str, Environment]
    branch_pins: _containers.RepeatedCompositeFieldContainer[BranchPin]
    confined: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, number: _Optional[int] = ..., environments: _Optional[_Mapping[str, Environment]] = ..., freezes: _Optional[_Iterable[_Union[Freeze, _Mapping]]] = ..., revoked: _Optional[_Iterable[str]] = ..., exports_revision: _Optional[int] = ..., cache_epoch: _Optional[int] = ..., adopted: _Optional[_Iterable[str]] = ..., topics: _Optional[_Mapping[str, int]] = ..., keys_revision: _Optional[int] = ..., runbook_waiting: _Optional[bool] = ..., grouped_environments: _Optional[_Mapping[str, Environment]] = ..., branch_pins: _Optional[_Iterable[_Union[BranchPin, _Mapping]]] = ..., confined: _Optional[_Iterable[str]] = ...) -> None: ...

class BranchPin(_message.Message):
    __slots__ = ("environment", "until", "home", "nodes")
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    HOME_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    environment: str
    until: float
    home: str
    nodes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, environment: _Optional[str] = ..., until: _Optional[float] = ..., home: _Optional[str] = ..., nodes: _Optional[_Iterable[str]] = ...) -> None: ...

class Environment(_message.Message):
    __slots__ = ("version", "pins")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PINS_FIELD_NUMBER: _ClassVar[int]
    version: str
    pins: _containers.RepeatedCompositeFieldContainer[Pin]
    def __init__(self, version: _Optional[str] = ..., pins: _Optional[_Iterable[_Union[Pin, _Mapping]]] = ...) -> None: ...

class Pin(_message.Message):
    __slots__ = ("version", "nodes")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    version: str
    nodes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, version: _Optional[str] = ..., nodes: _Optional[_Iterable[str]] = ...) -> None: ...

class Freeze(_message.Message):
    __slots__ = ("reason", "everyone", "nodes")
    REASON_FIELD_NUMBER: _ClassVar[int]
    EVERYONE_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    reason: str
    everyone: bool
    nodes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, reason: _Optional[str] = ..., everyone: _Optional[bool] = ..., nodes: _Optional[_Iterable[str]] = ...) -> None: ...

class NodeState(_message.Message):
    __slots__ = ("number", "frozen", "freeze_reason", "revoked", "keys_revision", "runbook_waiting")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    FROZEN_FIELD_NUMBER: _ClassVar[int]
    FREEZE_REASON_FIELD_NUMBER: _ClassVar[int]
    REVOKED_FIELD_NUMBER: _ClassVar[int]
    KEYS_REVISION_FIELD_NUMBER: _ClassVar[int]
    RUNBOOK_WAITING_FIELD_NUMBER: _ClassVar[int]
    number: int
    frozen: bool
    freeze_reason: str
    revoked: _containers.RepeatedScalarFieldContainer[str]
    keys_revision: int
    runbook_waiting: bool
    def __init__(self, number: _Optional[int] = ..., frozen: _Optional[bool] = ..., freeze_reason: _Optional[str] = ..., revoked: _Optional[_Iterable[str]] = ..., keys_revision: _Optional[int] = ..., runbook_waiting: _Optional[bool] = ...) -> None: ...

class FloodNotice(_message.Message):
    __slots__ = ("node",)
    NODE_FIELD_NUMBER: _ClassVar[int]
    node: str
    def __init__(self, node: _Optional[str] = ...) -> None: ...

class WorkerPresence(_message.Message):
    __slots__ = ("instance", "host", "pid", "release", "started", "processes", "min_processes", "max_processes", "busy", "state_number", "metrics_url", "leaving", "classifies")
    INSTANCE_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    PID_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    STARTED_FIELD_NUMBER: _ClassVar[int]
    PROCESSES_FIELD_NUMBER: _ClassVar[int]
    MIN_PROCESSES_FIELD_NUMBER: _ClassVar[int]
    MAX_PROCESSES_FIELD_NUMBER: _ClassVar[int]
    BUSY_FIELD_NUMBER: _ClassVar[int]
    STATE_NUMBER_FIELD_NUMBER: _ClassVar[int]
    METRICS_URL_FIELD_NUMBER: _ClassVar[int]
    LEAVING_FIELD_NUMBER: _ClassVar[int]
    CLASSIFIES_FIELD_NUMBER: _ClassVar[int]
    instance: str
    host: str
    pid: int
    release: str
    started: float
    processes: int
    min_processes: int
    max_processes: int
    busy: int
    state_number: int
    metrics_url: str
    leaving: bool
    classifies: bool
    def __init__(self, instance: _Optional[str] = ..., host: _Optional[str] = ..., pid: _Optional[int] = ..., release: _Optional[str] = ..., started: _Optional[float] = ..., processes: _Optional[int] = ..., min_processes: _Optional[int] = ..., max_processes: _Optional[int] = ..., busy: _Optional[int] = ..., state_number: _Optional[int] = ..., metrics_url: _Optional[str] = ..., leaving: _Optional[bool] = ..., classifies: _Optional[bool] = ...) -> None: ...
