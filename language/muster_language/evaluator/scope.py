"""Variables, and the class or define in which code is running.

Two chains run through a compile. Variables follow `Scope.parent`: from a lambda to the code around it, from a class to
the one that it inherits, then to the node's scope and the top scope. A name that none of them has is looked for among
the facts. Resource defaults follow `Frame.caller` instead, which leads to whatever declared the class or define.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final, TypeAlias

from muster_language.code.inputs import FactView
from muster_language.errors import PuppetError
from muster_language.evaluator.top_scope import SERVER_VARIABLES, server_variable
from muster_language.values import MISSING, Block, Value

if TYPE_CHECKING:
    from muster_language.catalog.resource import Resource, Setting
    from muster_language.evaluator.compilation import Compilation
    from muster_language.evaluator.definitions import Definition

Code: TypeAlias = Callable[["Scope"], Value]
"""A compiled expression."""
Function: TypeAlias = Callable[["Scope", list[Value], Block | None], Value]

RESERVED: Final = frozenset({"facts", "trusted", "server_facts"})
PENDING: Final = object()
"""Stands for a parameter whose default has not been worked out yet."""


class Frame:
    """One evaluation of a class, define or node, shared by the scopes of the lambdas inside it."""

    __slots__ = ("caller", "defaults", "definition", "find_defaults", "outermost", "resource")

    def __init__(self, resource: Resource, definition: Definition, caller: Frame | None, outermost: Scope) -> None:
        self.resource = resource
        self.definition = definition
        self.caller = caller
        """Resource defaults pass down from the caller; variables don't."""
        self.outermost = outermost
        """The node's scope for what a node definition declared, and otherwise the top scope."""
        self.defaults: dict[str, dict[str, Setting]] = {}
        self.find_defaults: Callable[[str], dict[str, Setting]] | None = None
        """Set where a module's Ruby has taken over the search for defaults, as noop() does."""

    def defaults_for(self, type_name: str) -> dict[str, Setting]:
        return self.find_defaults(type_name) if self.find_defaults else self.declared_defaults(type_name)

    def declared_defaults(self, type_name: str) -> dict[str, Setting]:
        """Its own defaults over those of its callers."""
        found = self.defaults.get(type_name, {})
        frame = self.caller
        while frame is not None:
            if frame.find_defaults:
                return frame.find_defaults(type_name) | found
            if type_name in frame.defaults:
                found = frame.defaults[type_name] | found
            frame = frame.caller
        return found.copy()


class Scope:
    """A table of variables over a parent's.

    `variables` holds plain values only, so a hit there needs no further test. Views of facts and pending parameters
    are in `unusual`, which is replaced rather than changed.
    """

    __slots__ = ("compilation", "frame", "matches", "parent", "unusual", "variables")

    def __init__(
        self, compilation: Compilation, frame: Frame, parent: Scope | None, variables: dict[str, Value]
    ) -> None:
        self.compilation = compilation
        self.frame = frame
        self.parent = parent
        self.variables = variables
        self.unusual: dict[str, Any] | None = None
        self.matches: Any = None
        """The last regex match; None to use the parent's, and False for none at all."""

    @property
    def resource(self) -> Resource:
        return self.frame.resource

    @property
    def module_name(self) -> str:
        return self.frame.definition.module_name

    def find(self, name: str) -> Value:
        """An unqualified variable's value, a view of facts, or MISSING."""
        value = self.declared(name)
        if value is MISSING:
            value = self.compilation.inputs.fact_or_view((name,))
            if value is MISSING and name in SERVER_VARIABLES:
                return server_variable(self.compilation, name)
        return value

    def declared(self, name: str, short_of: Scope | None = None) -> Value:
        """Like `find`, but it does not look among the single facts, nor in `short_of` and beyond."""
        scope: Scope | None = self
        while scope is not None and scope is not short_of:
            if name in scope.variables:
                return scope.variables[name]
            if scope.unusual is not None and name in scope.unusual:
                return scope._unusual(name)
            scope = scope.parent
        return MISSING

    def _unusual(self, name: str) -> Value:
        assert self.unusual is not None
        value = self.unusual[name]
        if value is PENDING:
            raise PuppetError(f"This default uses the parameter ${name}, which has no value yet")
        return value

    def find_in_class(self, class_name: str, name: str) -> Value:
        """A variable of a class, or of one that it inherits; the class "" is the top scope."""
        if not class_name:
            return self.compilation.top.find(name)
        scope = self.compilation.class_scopes.get(class_name)
        if scope is None:
            return self.compilation.setting(name) if class_name == "settings" else MISSING
        base = scope
        while base.parent is not None and base.parent is not base.frame.outermost:
            base = base.parent
        return scope.declared(name, short_of=base.parent)

    def capture(self, number: int) -> Value:
        scope: Scope | None = self
        while scope is not None:
            if scope.matches is not None:
                found = scope.matches
                if self.compilation.tracer is not None:
                    self.compilation.tracer.captured(found)
                if not found or number > len(found.groups()):
                    return None
                self.compilation.secrets.derive(found.string, found.group(number))
                return found.group(number)
            scope = scope.parent
        return None

    def peek(self, name: str) -> Value:
        """A variable by any form of its name: its value, a view of facts, or MISSING."""
        if "::" in name:
            class_name, _, leaf = name.removeprefix("::").rpartition("::")
            return self.find_in_class(class_name.lower(), leaf)
        return self.capture(int(name)) if name.isascii() and name.isdigit() else self.find(name)

    def lookup(self, name: str) -> Value:
        """A variable by any form of its name: its value, or MISSING."""
        value = self.peek(name)
        return value.whole() if type(value) is FactView else value

    def assign(self, name: str, value: Value) -> None:
        if name in RESERVED:
            raise PuppetError(f"${name} is reserved and cannot be assigned")
        if name in self.variables or (self.unusual is not None and name in self.unusual):
            raise PuppetError(f"${name} already has a value in this scope, and a variable cannot be assigned twice")
        if self.parent is None and self.compilation.inputs.fact_or_view((name,)) is not MISSING:
            raise PuppetError(f"${name} is a fact, so it cannot be assigned in the top scope")
        self.bind(name, value)

    def bind(self, name: str, value: Value) -> None:
        if type(value) is FactView:
            self.unusual = {**(self.unusual or {}), name: value}
        else:
            self.variables[name] = value

    def local_names(self) -> list[str]:
        """The unqualified variables in sight, other than single facts."""
        inherited = self.parent.local_names() if self.parent else []
        views = [name for name, value in (self.unusual or {}).items() if value is not PENDING]
        return list(dict.fromkeys([*inherited, *self.variables, *views]))
