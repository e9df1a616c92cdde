"""One way to call `new` for a type."""

from collections.abc import Callable
from typing import NamedTuple

from muster_language.types.base import PType
from muster_language.types.collections import TupleType
from muster_language.types.parser import parse_core_type
from muster_language.types.scalars import IntegerType
from muster_language.values import Value


class Form(NamedTuple):
    """One overload of a type's `new`: the arguments that it takes, and the function that makes the value."""

    takes: TupleType
    make: Callable[..., Value]


def form(make: Callable[..., Value], *parameters: str) -> Form:
    """`parameters` are types, each followed by `?` if it is optional."""
    types = [parse_core_type(parameter.removesuffix("?")) for parameter in parameters]
    return typed_form(make, types, sum(not parameter.endswith("?") for parameter in parameters))


def typed_form(make: Callable[..., Value], types: list[PType], required: int) -> Form:
    return Form(TupleType(types, IntegerType(required, len(types))), make)
