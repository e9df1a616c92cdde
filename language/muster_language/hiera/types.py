"""The types that a backend function's signature can name."""

from typing import Final

from muster_language.hiera.context import LookupContext
from muster_language.types import AliasType, PType, parse_core_type

_ALIASES: Final = {
    "puppet::lookupkey": ("Puppet::LookupKey", "Variant[String, Numeric]"),
    "puppet::lookupvalue": ("Puppet::LookupValue", "RichData"),
}


class LookupContextType(PType):
    """`Puppet::LookupContext`, the type of a backend function's last argument."""

    __slots__ = ()
    name = "Puppet::LookupContext"
    classes = frozenset({LookupContext})


def lookup_type(name: str) -> PType | None:
    """`name` is in lower case."""
    if name in _ALIASES:
        spelled, target = _ALIASES[name]
        return AliasType(spelled, built_in=True).resolve(parse_core_type(target))
    return LookupContextType() if name == "puppet::lookupcontext" else None
