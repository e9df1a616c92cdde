"""Puppet's type system, and what needs it: how values are compared, iterated, converted and written."""

from muster_language.types.alias import AliasType
from muster_language.types.base import PType
from muster_language.types.core import core_type
from muster_language.types.inference import type_name, type_of
from muster_language.types.members import member
from muster_language.types.mismatch import describe_mismatch
from muster_language.types.parser import parse_core_type, parse_type
from muster_language.types.references import ClassType, ResourceType

__all__ = [
    "AliasType",
    "ClassType",
    "PType",
    "ResourceType",
    "core_type",
    "describe_mismatch",
    "member",
    "parse_core_type",
    "parse_type",
    "type_name",
    "type_of",
]
