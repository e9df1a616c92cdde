"""One node group, as people write it."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Final, Self

import msgspec
from msgspec import Struct

from muster_model.errors import Refused
from muster_model.groups.rules import parse_rule

AGENT_SPECIFIED: Final = "agent-specified"
"""As a group's environment, it leaves the choice to the node."""
SECRET: Final = "$secret"
"""The one key of a hash that marks its value as a secret. A null there stands for the value that is stored."""
DEPTH_LIMIT: Final = 32
VALUES_LIMIT: Final = 100_000

GROUP_NAME: Final = re.compile(r"(?![\s.])[^\x00-\x1f\x7f/\\]{1,200}(?<!\s)")
_NODE: Final = re.compile(r"[a-z0-9_][a-z0-9_.-]{0,199}")
_ENVIRONMENT: Final = re.compile(rf"\w{{0,100}}|{AGENT_SPECIFIED}", re.ASCII)
_CLASS: Final = re.compile(r"[a-z][a-z0-9_]*(::[a-z][a-z0-9_]*)*")
_VARIABLE: Final = re.compile(r"[a-zA-Z_]\w*", re.ASCII)
_RESERVED: Final = ("facts", "trusted", "server_facts", "environment")

Place = tuple[str, str]
"""A class and its parameter, or nothing and a variable."""


class Group(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Some nodes, by a rule or by name, and what they are given."""

    description: str = ""
    parent: str = ""
    rule: str = ""
    pinned: list[str] = []
    environment: str = ""
    environment_trumps: bool = False
    """Its environment wins over that of the node's other groups."""
    classes: dict[str, dict[str, Any]] = {}
    variables: dict[str, Any] = {}

    @classmethod
    def read(cls, name: str, written: object) -> Self:
        """Checks plain data. A refusal names the group, and quotes no value."""
        try:
            if not GROUP_NAME.fullmatch(name):
                raise Refused("a name has up to 200 characters, no slash, and no space at either end or dot in front")
            _check_plain(written)
            group = msgspec.convert(_in_full(written), cls)
            group._check()
        except (Refused, msgspec.ValidationError) as error:
            raise Refused(f"The group {name[:200]!r}: {str(error).replace('`$.', '`')}") from None
        return group

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = msgspec.to_builtins(self)
        return document

    def values(self) -> Iterator[tuple[Place, Any]]:
        for class_name, parameters in self.classes.items():
            yield from (((class_name, name), value) for name, value in parameters.items())
        yield from ((("", name), value) for name, value in self.variables.items())

    def with_secrets(self, secret_at: Callable[[Place, Any], Any]) -> Self:
        """A copy in which each secret has the value that a function makes of it."""

        def changed(class_name: str, values: dict[str, Any]) -> dict[str, Any]:
            secret = {name: value[SECRET] for name, value in values.items() if is_secret(value)}
            return values | {name: {SECRET: secret_at((class_name, name), value)} for name, value in secret.items()}

        classes = {class_name: changed(class_name, parameters) for class_name, parameters in self.classes.items()}
        return msgspec.structs.replace(self, classes=classes, variables=changed("", self.variables))

    def shown(self) -> Self:
        """Without the values of its secrets."""
        return self.with_secrets(lambda place, value: None)

    def _check(self) -> None:
        if self.rule:
            parse_rule(self.rule)
        if not _ENVIRONMENT.fullmatch(self.environment):
            raise Refused(f"{self.environment[:100]!r} is not the name of an environment")
        if self.environment_trumps and not self.environment:
            raise Refused("environment_trumps needs an environment")
        named = (("node", _NODE, self.pinned), ("class", _CLASS, self.classes))
        for kind, pattern, names in named:
            if wrong := [name for name in names if not pattern.fullmatch(name)]:
                raise Refused(f"{wrong[0][:100]!r} is not the name of a {kind}")
        for (class_name, name), value in self.values():
            if not _VARIABLE.fullmatch(name) or (name in _RESERVED and not class_name):
                raise Refused(f"{name[:100]!r} can't be the name of a {'parameter' if class_name else 'variable'}")
            if _holds_secret(value[SECRET] if is_secret(value) else value):
                raise Refused(f"only the whole of {describe((class_name, name))} can be a secret")


def is_secret(value: object) -> bool:
    return isinstance(value, dict) and value.keys() == {SECRET}


def describe(place: Place) -> str:
    class_name, name = place
    return f"the parameter {class_name}::{name}" if class_name else f"the variable ${name}"


def class_named(written: str) -> str:
    return written.lower().removeprefix("::")


def _in_full(written: object) -> object:
    """Spells out the short forms: a field with no value, a list of classes, and a class with no parameters."""
    if not isinstance(written, dict):
        return {} if written is None else written
    fields = {name: value for name, value in written.items() if value is not None}
    classes = fields.get("classes")
    if isinstance(classes, list) and all(isinstance(each, str) for each in classes):
        classes = dict.fromkeys(classes)
    if isinstance(classes, dict):
        fields["classes"] = {class_named(name): {} if given is None else given for name, given in classes.items()}
    if isinstance(pinned := fields.get("pinned"), list) and all(isinstance(each, str) for each in pinned):
        fields["pinned"] = sorted({name.lower() for name in pinned})
    return fields


def _holds_secret(value: object) -> bool:
    if isinstance(value, dict):
        return SECRET in value or any(map(_holds_secret, value.values()))
    return isinstance(value, list) and any(map(_holds_secret, value))


def _check_plain(written: object) -> None:
    """It goes level by level, so that YAML's aliases can't make it long."""
    level, count = [written], 0
    for _ in range(DEPTH_LIMIT):
        below: list[object] = []
        for value in level:
            if isinstance(value, dict):
                if not all(isinstance(key, str) for key in value):
                    raise Refused("each key must be a string. Put it in quotes")
                below += [*value, *value.values()]
            elif isinstance(value, list):
                below += value
            elif not _is_scalar(value):
                raise Refused("a value must be text, a finite number of 64 bits, a boolean, null, a list or a hash")
            if count + len(below) > VALUES_LIMIT:
                raise Refused(f"it may hold {VALUES_LIMIT:,} values at most")
        if not below:
            return
        level, count = below, count + len(below)
    raise Refused(f"its values may nest {DEPTH_LIMIT} deep at most")


def _is_scalar(value: object) -> bool:
    if isinstance(value, str):
        return not re.search("[\0\ud800-\udfff]", value)
    if isinstance(value, int):
        return -(2**63) <= value < 2**63
    return value is None or (isinstance(value, float) and abs(value) < float("inf"))
