from muster_proto.schema import catalog_pb2 as _catalog_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class LocateRequest(_message.Message):
    __slots__ = ("environment", "node_certificate", "version")
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    NODE_CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    environment: str
    node_certificate: bytes
    version: str
    def __init__(self, environment: _Optional[str] = ..., node_certificate: _Optional[bytes] = ..., version: _Optional[str] = ...) -> None: ...

class LocateAnswer(_message.Message):
    __slots__ = ("environment", "modules", "failure")
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    MODULES_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    environment: str
    modules: _containers.RepeatedScalarFieldContainer[str]
    failure: _catalog_pb2.Failure
    def __init__(self, environment: _Optional[str] = ..., modules: _Optional[_Iterable[str]] = ..., failure: _Optional[_Union[_catalog_pb2.Failure, _Mapping]] = ...) -> None: ...

class FactsUpload(_message.Message):
    __slots__ = ("node_certificate", "facts")
    NODE_CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    FACTS_FIELD_NUMBER: _ClassVar[int]
    node_certificate: bytes
    facts: bytes
    def __init__(self, node_certificate: _Optional[bytes] = ..., facts: _Optional[bytes] = ...) -> None: ...

class PuppetCaRequest(_message.Message):
    __slots__ = ("name", "csr", "certificate", "revocations", "renewal", "introduction", "trust")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CSR_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    REVOCATIONS_FIELD_NUMBER: _ClassVar[int]
    RENEWAL_FIELD_NUMBER: _ClassVar[int]
    INTRODUCTION_FIELD_NUMBER: _ClassVar[int]
    TRUST_FIELD_NUMBER: _ClassVar[int]
    name: str
    csr: bytes
    certificate: bool
    revocations: bool
    renewal: bytes
    introduction: bytes
    trust: PuppetTrust
    def __init__(self, name: _Optional[str] = ..., csr: _Optional[bytes] = ..., certificate: _Optional[bool] = ..., revocations: _Optional[bool] = ..., renewal: _Optional[bytes] = ..., introduction: _Optional[bytes] = ..., trust: _Optional[_Union[PuppetTrust, _Mapping]] = ...) -> None: ...

class PuppetTrust(_message.Message):
    __slots__ = ("certificate", "trusted")
    CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    TRUSTED_FIELD_NUMBER: _ClassVar[int]
    certificate: bytes
    trusted: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, certificate: _Optional[bytes] = ..., trusted: _Optional[_Iterable[str]] = ...) -> None: ...

class PuppetFiles(_message.Message):
    __slots__ = ("crl", "ca", "certificate")
    CRL_FIELD_NUMBER: _ClassVar[int]
    CA_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    crl: bytes
    ca: bytes
    certificate: bytes
    def __init__(self, crl: _Optional[bytes] = ..., ca: _Optional[bytes] = ..., certificate: _Optional[bytes] = ...) -> None: ...
