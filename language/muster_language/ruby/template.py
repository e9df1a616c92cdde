"""Gathers the variables that an ERB template names, so that they go to Ruby with the request."""

from __future__ import annotations

import hashlib
import re
from functools import lru_cache
from typing import TYPE_CHECKING, Final, NamedTuple

from muster_language.errors import PuppetError
from muster_language.evaluator.top_scope import SERVER_VARIABLES
from muster_language.values import MISSING, Value
from muster_model.reads import ODD_NAMES

if TYPE_CHECKING:
    from muster_language.evaluator.scope import Scope

_CODE: Final = re.compile(r"<%(?![%#])(.*?)(?<!%)%>", re.DOTALL)
_INSTANCE_VARIABLE: Final = re.compile(r"@([A-Za-z_]\w*)")
_METHOD: Final = re.compile(r"\bdef\s+([a-zA-Z_]\w*[?!]?)")
_LOOKUP: Final = re.compile(r"""(?:lookupvar\(|scope\[)\s*['"]((?:::)?\w+(?:::\w+)*)['"]""")


class Names(NamedTuple):
    """What a template's text mentions, and the digest by which Ruby knows it."""

    digest: str
    instance_variables: tuple[str, ...]
    lookups: tuple[tuple[str, str, str], ...]
    """Each one's whole name, class and last part."""
    methods: tuple[str, ...]
    """Those that it defines."""


@lru_cache(maxsize=2048)
def names_in(path: str, text: str) -> Names:
    code = "\n".join(_CODE.findall(text))
    lookups = []
    for name in dict.fromkeys(_LOOKUP.findall(code)):
        class_name, _, leaf = name.removeprefix("::").rpartition("::")
        if class_name not in ("", "settings"):
            lookups.append((name, class_name.lower(), leaf))
    digest = hashlib.sha256(f"{path}\0{text}".encode(errors="surrogatepass")).hexdigest()[:32]
    instance_variables = tuple(dict.fromkeys(_INSTANCE_VARIABLE.findall(code)))
    return Names(digest, instance_variables, tuple(lookups), tuple(_METHOD.findall(code)))


def gather(scope: Scope, names: Names, facts: dict[str, str]) -> tuple[dict[str, Value], dict[str, str]]:
    """The variables by name, and the facts by instance variable. Ruby asks for a fact only when it reaches it."""
    variables, unread = {}, {}
    for name in names.instance_variables:
        try:
            value = scope.declared(name)
        except PuppetError:  # A parameter that has no value yet is nil to a template.
            continue
        if value is not MISSING:
            variables[name] = value
        elif name in facts:
            unread[name] = facts[name]
        elif name in SERVER_VARIABLES:
            value = scope.find(name)
            variables[name] = None if value is MISSING else value
        else:
            scope.compilation.inputs.note_fact((name,))
            scope.compilation.inputs.note_fact((ODD_NAMES,))
    for name, class_name, leaf in names.lookups:
        try:
            value = scope.find_in_class(class_name, leaf)
        except PuppetError:
            continue
        if value is not MISSING:
            variables[name] = value
    return variables, unread


def facts_by_instance_variable(names: list[str]) -> dict[str, str]:
    return {name if name.isidentifier() else re.sub(r"\W", "_", name): name for name in names}
