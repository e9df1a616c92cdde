from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class EnrolRequest(_message.Message):
    __slots__ = ("csr", "token", "takes_queue_secret")
    CSR_FIELD_NUMBER: _ClassVar[int]
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    TAKES_QUEUE_SECRET_FIELD_NUMBER: _ClassVar[int]
    csr: bytes
    token: str
    takes_queue_secret: bool
    def __init__(self, csr: _Optional[bytes] = ..., token: _Optional[str] = ..., takes_queue_secret: _Optional[bool] = ...) -> None: ...

class RenewRequest(_message.Message):
    __slots__ = ("csr", "takes_queue_secret")
    CSR_FIELD_NUMBER: _ClassVar[int]
    TAKES_QUEUE_SECRET_FIELD_NUMBER: _ClassVar[int]
    csr: bytes
    takes_queue_secret: bool
    def __init__(self, csr: _Optional[bytes] = ..., takes_queue_secret: _Optional[bool] = ...) -> None: ...

class Enrolment(_message.Message):
    __slots__ = ("pending", "certificate", "ca", "brokers", "virtual_host", "pool_key", "orchestrator_key", "pool_secret", "queue_secret", "keys_revision", "other_pool_secrets", "served_certificate")
    PENDING_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    CA_FIELD_NUMBER: _ClassVar[int]
    BROKERS_FIELD_NUMBER: _ClassVar[int]
    VIRTUAL_HOST_FIELD_NUMBER: _ClassVar[int]
    POOL_KEY_FIELD_NUMBER: _ClassVar[int]
    ORCHESTRATOR_KEY_FIELD_NUMBER: _ClassVar[int]
    POOL_SECRET_FIELD_NUMBER: _ClassVar[int]
    QUEUE_SECRET_FIELD_NUMBER: _ClassVar[int]
    KEYS_REVISION_FIELD_NUMBER: _ClassVar[int]
    OTHER_POOL_SECRETS_FIELD_NUMBER: _ClassVar[int]
    SERVED_CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    pending: bool
    certificate: bytes
    ca: bytes
    brokers: _containers.RepeatedScalarFieldContainer[str]
    virtual_host: str
    pool_key: bytes
    orchestrator_key: bytes
    pool_secret: bytes
    queue_secret: str
    keys_revision: int
    other_pool_secrets: _containers.RepeatedScalarFieldContainer[bytes]
    served_certificate: bytes
    def __init__(self, pending: _Optional[bool] = ..., certificate: _Optional[bytes] = ..., ca: _Optional[bytes] = ..., brokers: _Optional[_Iterable[str]] = ..., virtual_host: _Optional[str] = ..., pool_key: _Optional[bytes] = ..., orchestrator_key: _Optional[bytes] = ..., pool_secret: _Optional[bytes] = ..., queue_secret: _Optional[str] = ..., keys_revision: _Optional[int] = ..., other_pool_secrets: _Optional[_Iterable[bytes]] = ..., served_certificate: _Optional[bytes] = ...) -> None: ...

class KeysRequest(_message.Message):
    __slots__ = ("revision", "instance")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_FIELD_NUMBER: _ClassVar[int]
    revision: int
    instance: str
    def __init__(self, revision: _Optional[int] = ..., instance: _Optional[str] = ...) -> None: ...

class KeysAnswer(_message.Message):
    __slots__ = ("seal_key", "enrolment")
    SEAL_KEY_FIELD_NUMBER: _ClassVar[int]
    ENROLMENT_FIELD_NUMBER: _ClassVar[int]
    seal_key: bytes
    enrolment: bytes
    def __init__(self, seal_key: _Optional[bytes] = ..., enrolment: _Optional[bytes] = ...) -> None: ...

class StateRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ManifestRequest(_message.Message):
    __slots__ = ("version",)
    VERSION_FIELD_NUMBER: _ClassVar[int]
    version: str
    def __init__(self, version: _Optional[str] = ...) -> None: ...

class GroupsRequest(_message.Message):
    __slots__ = ("version",)
    VERSION_FIELD_NUMBER: _ClassVar[int]
    version: str
    def __init__(self, version: _Optional[str] = ...) -> None: ...

class BlobRequest(_message.Message):
    __slots__ = ("digests", "grants")
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    GRANTS_FIELD_NUMBER: _ClassVar[int]
    digests: _containers.RepeatedScalarFieldContainer[str]
    grants: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, digests: _Optional[_Iterable[str]] = ..., grants: _Optional[_Iterable[str]] = ...) -> None: ...

class BundleDigests(_message.Message):
    __slots__ = ("digests",)
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    digests: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, digests: _Optional[_Iterable[str]] = ...) -> None: ...

class InventoryRequest(_message.Message):
    __slots__ = ("exported", "query", "pin", "confined")
    EXPORTED_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    PIN_FIELD_NUMBER: _ClassVar[int]
    CONFINED_FIELD_NUMBER: _ClassVar[int]
    exported: str
    query: str
    pin: str
    confined: str
    def __init__(self, exported: _Optional[str] = ..., query: _Optional[str] = ..., pin: _Optional[str] = ..., confined: _Optional[str] = ...) -> None: ...

class InventoryAnswer(_message.Message):
    __slots__ = ("exports_revision", "rows", "topics")
    class TopicsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    EXPORTS_REVISION_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    TOPICS_FIELD_NUMBER: _ClassVar[int]
    exports_revision: int
    rows: bytes
    topics: _containers.ScalarMap[str, int]
    def __init__(self, exports_revision: _Optional[int] = ..., rows: _Optional[bytes] = ..., topics: _Optional[_Mapping[str, int]] = ...) -> None: ...

class BucketRequest(_message.Message):
    __slots__ = ("action", "algorithm", "checksum", "path", "node_certificate", "secret")
    class Action(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        HOLDS: _ClassVar[BucketRequest.Action]
        FETCH: _ClassVar[BucketRequest.Action]
        STORE: _ClassVar[BucketRequest.Action]
    HOLDS: BucketRequest.Action
    FETCH: BucketRequest.Action
    STORE: BucketRequest.Action
    ACTION_FIELD_NUMBER: _ClassVar[int]
    ALGORITHM_FIELD_NUMBER: _ClassVar[int]
    CHECKSUM_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    NODE_CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    SECRET_FIELD_NUMBER: _ClassVar[int]
    action: BucketRequest.Action
    algorithm: str
    checksum: str
    path: str
    node_certificate: bytes
    secret: bool
    def __init__(self, action: _Optional[_Union[BucketRequest.Action, str]] = ..., algorithm: _Optional[str] = ..., checksum: _Optional[str] = ..., path: _Optional[str] = ..., node_certificate: _Optional[bytes] = ..., secret: _Optional[bool] = ...) -> None: ...

class MountRequest(_message.Message):
    __slots__ = ("path", "follow", "depth", "ignore", "checksum", "paths", "node_certificate")
    PATH_FIELD_NUMBER: _ClassVar[int]
    FOLLOW_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    IGNORE_FIELD_NUMBER: _ClassVar[int]
    CHECKSUM_FIELD_NUMBER: _ClassVar[int]
    PATHS_FIELD_NUMBER: _ClassVar[int]
    NODE_CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    path: str
    follow: bool
    depth: int
    ignore: _containers.RepeatedScalarFieldContainer[str]
    checksum: str
    paths: _containers.RepeatedScalarFieldContainer[str]
    node_certificate: bytes
    def __init__(self, path: _Optional[str] = ..., follow: _Optional[bool] = ..., depth: _Optional[int] = ..., ignore: _Optional[_Iterable[str]] = ..., checksum: _Optional[str] = ..., paths: _Optional[_Iterable[str]] = ..., node_certificate: _Optional[bytes] = ...) -> None: ...
