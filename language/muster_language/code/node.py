"""What a compile is told about its node and the rest of the fleet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from muster_model.catalog import CollectedResource


@dataclass(frozen=True)
class Node:
    """The node to compile for: its name, its facts and its classification."""

    name: str
    """From the certificate, never from the facts."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    extensions: Mapping[str, Any] = field(default_factory=dict)
    """The certificate's extensions, by short name."""
    authenticated: str = "remote"
    classes: Mapping[str, Mapping[str, Any] | None] = field(default_factory=dict)
    """The classifier's classes, each with its parameters if it has any."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """The classifier's top-scope variables."""
    secrets: Sequence[str] = ()
    """The texts among those values that are to be hidden, as decrypted ones are."""


class Inventory(Protocol):
    """The rest of the fleet. Each method raises `PuppetError` when it has no answer that is known to be current."""

    def exported(self, type_name: str) -> list[CollectedResource]:
        """The resources of a type (`Haproxy::Balancermember`) that nodes export: catalog JSON, plus `certname`.

        One that holds decrypted text lists it under `secrets`.
        """

    def query(self, query: str) -> list[Any]:
        """Answers `puppetdb_query`, given PQL or the JSON text of an AST query."""
