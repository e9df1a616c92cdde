from muster_proto.schema import fleet_pb2 as _fleet_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Receipt(_message.Message):
    __slots__ = ("claim", "reads")
    CLAIM_FIELD_NUMBER: _ClassVar[int]
    READS_FIELD_NUMBER: _ClassVar[int]
    claim: bytes
    reads: bytes
    def __init__(self, claim: _Optional[bytes] = ..., reads: _Optional[bytes] = ...) -> None: ...

class ReceiptClaim(_message.Message):
    __slots__ = ("format", "node", "environment", "version", "catalog_digest", "context", "names", "facts_digest", "files_digest", "reads_digest", "reads_root", "probes")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CATALOG_DIGEST_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    FACTS_DIGEST_FIELD_NUMBER: _ClassVar[int]
    FILES_DIGEST_FIELD_NUMBER: _ClassVar[int]
    READS_DIGEST_FIELD_NUMBER: _ClassVar[int]
    READS_ROOT_FIELD_NUMBER: _ClassVar[int]
    PROBES_FIELD_NUMBER: _ClassVar[int]
    format: int
    node: str
    environment: str
    version: str
    catalog_digest: str
    context: _containers.ScalarMap[str, bytes]
    names: bytes
    facts_digest: bytes
    files_digest: bytes
    reads_digest: bytes
    reads_root: bool
    probes: bytes
    def __init__(self, format: _Optional[int] = ..., node: _Optional[str] = ..., environment: _Optional[str] = ..., version: _Optional[str] = ..., catalog_digest: _Optional[str] = ..., context: _Optional[_Mapping[str, bytes]] = ..., names: _Optional[bytes] = ..., facts_digest: _Optional[bytes] = ..., files_digest: _Optional[bytes] = ..., reads_digest: _Optional[bytes] = ..., reads_root: _Optional[bool] = ..., probes: _Optional[bytes] = ...) -> None: ...

class CatalogRequest(_message.Message):
    __slots__ = ("run_id", "facts", "environment", "state_number", "receipt", "preview", "plugins", "command", "node_certificate", "check_environment", "puppet")
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    FACTS_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    STATE_NUMBER_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    PREVIEW_FIELD_NUMBER: _ClassVar[int]
    PLUGINS_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    NODE_CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    CHECK_ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    PUPPET_FIELD_NUMBER: _ClassVar[int]
    run_id: str
    facts: bytes
    environment: str
    state_number: int
    receipt: Receipt
    preview: bool
    plugins: str
    command: bytes
    node_certificate: bytes
    check_environment: bool
    puppet: int
    def __init__(self, run_id: _Optional[str] = ..., facts: _Optional[bytes] = ..., environment: _Optional[str] = ..., state_number: _Optional[int] = ..., receipt: _Optional[_Union[Receipt, _Mapping]] = ..., preview: _Optional[bool] = ..., plugins: _Optional[str] = ..., command: _Optional[bytes] = ..., node_certificate: _Optional[bytes] = ..., check_environment: _Optional[bool] = ..., puppet: _Optional[int] = ...) -> None: ...

class CatalogAnswer(_message.Message):
    __slots__ = ("state", "environment", "version", "preview", "catalog", "unchanged", "failure", "plugins", "puppet")
    STATE_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PREVIEW_FIELD_NUMBER: _ClassVar[int]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    UNCHANGED_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    PLUGINS_FIELD_NUMBER: _ClassVar[int]
    PUPPET_FIELD_NUMBER: _ClassVar[int]
    state: _fleet_pb2.NodeState
    environment: str
    version: str
    preview: bool
    catalog: Catalog
    unchanged: Unchanged
    failure: Failure
    plugins: Plugins
    puppet: int
    def __init__(self, state: _Optional[_Union[_fleet_pb2.NodeState, _Mapping]] = ..., environment: _Optional[str] = ..., version: _Optional[str] = ..., preview: _Optional[bool] = ..., catalog: _Optional[_Union[Catalog, _Mapping]] = ..., unchanged: _Optional[_Union[Unchanged, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., plugins: _Optional[_Union[Plugins, _Mapping]] = ..., puppet: _Optional[int] = ...) -> None: ...

class Catalog(_message.Message):
    __slots__ = ("digest", "document", "grants", "receipt", "cached", "logs")
    class GrantsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    DOCUMENT_FIELD_NUMBER: _ClassVar[int]
    GRANTS_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    CACHED_FIELD_NUMBER: _ClassVar[int]
    LOGS_FIELD_NUMBER: _ClassVar[int]
    digest: str
    document: bytes
    grants: _containers.ScalarMap[str, str]
    receipt: Receipt
    cached: bool
    logs: _containers.RepeatedCompositeFieldContainer[LogLine]
    def __init__(self, digest: _Optional[str] = ..., document: _Optional[bytes] = ..., grants: _Optional[_Mapping[str, str]] = ..., receipt: _Optional[_Union[Receipt, _Mapping]] = ..., cached: _Optional[bool] = ..., logs: _Optional[_Iterable[_Union[LogLine, _Mapping]]] = ...) -> None: ...

class Unchanged(_message.Message):
    __slots__ = ("digest", "claim")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    CLAIM_FIELD_NUMBER: _ClassVar[int]
    digest: str
    claim: bytes
    def __init__(self, digest: _Optional[str] = ..., claim: _Optional[bytes] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("cause", "message")
    class Cause(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        CODE: _ClassVar[Failure.Cause]
        REFUSED: _ClassVar[Failure.Cause]
        UNAVAILABLE: _ClassVar[Failure.Cause]
        CRASHED: _ClassVar[Failure.Cause]
    CODE: Failure.Cause
    REFUSED: Failure.Cause
    UNAVAILABLE: Failure.Cause
    CRASHED: Failure.Cause
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    cause: Failure.Cause
    message: str
    def __init__(self, cause: _Optional[_Union[Failure.Cause, str]] = ..., message: _Optional[str] = ...) -> None: ...

class Plugins(_message.Message):
    __slots__ = ("digest", "files")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    digest: str
    files: _containers.RepeatedCompositeFieldContainer[PluginFile]
    def __init__(self, digest: _Optional[str] = ..., files: _Optional[_Iterable[_Union[PluginFile, _Mapping]]] = ...) -> None: ...

class PluginFile(_message.Message):
    __slots__ = ("path", "digest", "executable", "grant")
    PATH_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    EXECUTABLE_FIELD_NUMBER: _ClassVar[int]
    GRANT_FIELD_NUMBER: _ClassVar[int]
    path: str
    digest: str
    executable: bool
    grant: str
    def __init__(self, path: _Optional[str] = ..., digest: _Optional[str] = ..., executable: _Optional[bool] = ..., grant: _Optional[str] = ...) -> None: ...

class LogLine(_message.Message):
    __slots__ = ("level", "text")
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    level: str
    text: str
    def __init__(self, level: _Optional[str] = ..., text: _Optional[str] = ...) -> None: ...

class Compilation(_message.Message):
    __slots__ = ("digest", "document", "exports", "reads", "secrets", "logs")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    DOCUMENT_FIELD_NUMBER: _ClassVar[int]
    EXPORTS_FIELD_NUMBER: _ClassVar[int]
    READS_FIELD_NUMBER: _ClassVar[int]
    SECRETS_FIELD_NUMBER: _ClassVar[int]
    LOGS_FIELD_NUMBER: _ClassVar[int]
    digest: str
    document: bytes
    exports: bytes
    reads: bytes
    secrets: bytes
    logs: _containers.RepeatedCompositeFieldContainer[LogLine]
    def __init__(self, digest: _Optional[str] = ..., document: _Optional[bytes] = ..., exports: _Optional[bytes] = ..., reads: _Optional[bytes] = ..., secrets: _Optional[bytes] = ..., logs: _Optional[_Iterable[_Union[LogLine, _Mapping]]] = ...) -> None: ...

class BundledCatalog(_message.Message):
    __slots__ = ("outline", "bundles", "hidden")
    OUTLINE_FIELD_NUMBER: _ClassVar[int]
    BUNDLES_FIELD_NUMBER: _ClassVar[int]
    HIDDEN_FIELD_NUMBER: _ClassVar[int]
    outline: bytes
    bundles: _containers.RepeatedScalarFieldContainer[bytes]
    hidden: bytes
    def __init__(self, outline: _Optional[bytes] = ..., bundles: _Optional[_Iterable[bytes]] = ..., hidden: _Optional[bytes] = ...) -> None: ...

class CompileRecord(_message.Message):
    __slots__ = ("node", "run_id", "requested", "result", "environment", "version", "state_number", "preview", "pinned", "facts", "catalog_digest", "compilation", "error", "why", "compile_seconds", "queue_seconds", "through_gateway", "bundled", "classification", "groups", "origins")
    class Result(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        COMPILED: _ClassVar[CompileRecord.Result]
        CACHED: _ClassVar[CompileRecord.Result]
        UNCHANGED: _ClassVar[CompileRecord.Result]
        FAILED: _ClassVar[CompileRecord.Result]
    COMPILED: CompileRecord.Result
    CACHED: CompileRecord.Result
    UNCHANGED: CompileRecord.Result
    FAILED: CompileRecord.Result
    NODE_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    REQUESTED_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    STATE_NUMBER_FIELD_NUMBER: _ClassVar[int]
    PREVIEW_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    FACTS_FIELD_NUMBER: _ClassVar[int]
    CATALOG_DIGEST_FIELD_NUMBER: _ClassVar[int]
    COMPILATION_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    WHY_FIELD_NUMBER: _ClassVar[int]
    COMPILE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    QUEUE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    THROUGH_GATEWAY_FIELD_NUMBER: _ClassVar[int]
    BUNDLED_FIELD_NUMBER: _ClassVar[int]
    CLASSIFICATION_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    ORIGINS_FIELD_NUMBER: _ClassVar[int]
    node: str
    run_id: str
    requested: float
    result: CompileRecord.Result
    environment: str
    version: str
    state_number: int
    preview: bool
    pinned: bool
    facts: bytes
    catalog_digest: str
    compilation: Compilation
    error: str
    why: _containers.RepeatedScalarFieldContainer[str]
    compile_seconds: float
    queue_seconds: float
    through_gateway: bool
    bundled: BundledCatalog
    classification: str
    groups: str
    origins: bytes
    def __init__(self, node: _Optional[str] = ..., run_id: _Optional[str] = ..., requested: _Optional[float] = ..., result: _Optional[_Union[CompileRecord.Result, str]] = ..., environment: _Optional[str] = ..., version: _Optional[str] = ..., state_number: _Optional[int] = ..., preview: _Optional[bool] = ..., pinned: _Optional[bool] = ..., facts: _Optional[bytes] = ..., catalog_digest: _Optional[str] = ..., compilation: _Optional[_Union[Compilation, _Mapping]] = ..., error: _Optional[str] = ..., why: _Optional[_Iterable[str]] = ..., compile_seconds: _Optional[float] = ..., queue_seconds: _Optional[float] = ..., through_gateway: _Optional[bool] = ..., bundled: _Optional[_Union[BundledCatalog, _Mapping]] = ..., classification: _Optional[str] = ..., groups: _Optional[str] = ..., origins: _Optional[bytes] = ...) -> None: ...

class PreviewRequest(_message.Message):
    __slots__ = ("node_certificate", "facts", "environment", "version", "state_number", "given", "known_classification", "check_environment", "groups", "confined_version")
    NODE_CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    FACTS_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    STATE_NUMBER_FIELD_NUMBER: _ClassVar[int]
    GIVEN_FIELD_NUMBER: _ClassVar[int]
    KNOWN_CLASSIFICATION_FIELD_NUMBER: _ClassVar[int]
    CHECK_ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    CONFINED_VERSION_FIELD_NUMBER: _ClassVar[int]
    node_certificate: bytes
    facts: bytes
    environment: str
    version: str
    state_number: int
    given: _containers.RepeatedCompositeFieldContainer[GivenAnswer]
    known_classification: str
    check_environment: bool
    groups: str
    confined_version: str
    def __init__(self, node_certificate: _Optional[bytes] = ..., facts: _Optional[bytes] = ..., environment: _Optional[str] = ..., version: _Optional[str] = ..., state_number: _Optional[int] = ..., given: _Optional[_Iterable[_Union[GivenAnswer, _Mapping]]] = ..., known_classification: _Optional[str] = ..., check_environment: _Optional[bool] = ..., groups: _Optional[str] = ..., confined_version: _Optional[str] = ...) -> None: ...

class GivenAnswer(_message.Message):
    __slots__ = ("kind", "text", "rows")
    KIND_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    kind: str
    text: str
    rows: bytes
    def __init__(self, kind: _Optional[str] = ..., text: _Optional[str] = ..., rows: _Optional[bytes] = ...) -> None: ...

class PreviewAnswer(_message.Message):
    __slots__ = ("compilation", "failure", "classification", "environment", "knows_groups", "origins")
    COMPILATION_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    CLASSIFICATION_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    KNOWS_GROUPS_FIELD_NUMBER: _ClassVar[int]
    ORIGINS_FIELD_NUMBER: _ClassVar[int]
    compilation: Compilation
    failure: Failure
    classification: str
    environment: str
    knows_groups: bool
    origins: bytes
    def __init__(self, compilation: _Optional[_Union[Compilation, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., classification: _Optional[str] = ..., environment: _Optional[str] = ..., knows_groups: _Optional[bool] = ..., origins: _Optional[bytes] = ...) -> None: ...

class ValidateRequest(_message.Message):
    __slots__ = ("environment", "version", "describe_runbooks", "confined_version", "state_number")
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    DESCRIBE_RUNBOOKS_FIELD_NUMBER: _ClassVar[int]
    CONFINED_VERSION_FIELD_NUMBER: _ClassVar[int]
    STATE_NUMBER_FIELD_NUMBER: _ClassVar[int]
    environment: str
    version: str
    describe_runbooks: bool
    confined_version: str
    state_number: int
    def __init__(self, environment: _Optional[str] = ..., version: _Optional[str] = ..., describe_runbooks: _Optional[bool] = ..., confined_version: _Optional[str] = ..., state_number: _Optional[int] = ...) -> None: ...

class ValidateAnswer(_message.Message):
    __slots__ = ("errors", "failure", "runbooks")
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    RUNBOOKS_FIELD_NUMBER: _ClassVar[int]
    errors: _containers.RepeatedScalarFieldContainer[str]
    failure: Failure
    runbooks: bytes
    def __init__(self, errors: _Optional[_Iterable[str]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., runbooks: _Optional[bytes] = ...) -> None: ...
