"""Targets, the resources that are known of them, and the names that stand for them."""

import re
from collections.abc import Callable
from typing import Final
from urllib.parse import SplitResult, unquote, urlsplit

from muster_language.errors import PuppetError
from muster_language.runbooks.errors import RunbookError
from muster_language.runbooks.objects import RunbookObject, checked
from muster_language.types.inference import type_name
from muster_language.types.text import to_text
from muster_language.values import Hash, Value

EVERY_NODE: Final = "all"
"""The one group."""
INVENTORY_ERROR: Final = "bolt.inventory/validation-error"
USUAL_FEATURES: Final = ("shell", "puppet-agent")
"""Those that a target starts with. Whether its node really has them is for the agent to find."""
_TRANSPORT: Final = "muster"
_NOT_NODES: Final = frozenset({"remote", "docker", "podman", "lxd", "jail"})
"""Transports to something other than the machine that the target names."""
_SEPARATORS: Final = re.compile(r"[\s,]+")
_GLOB: Final = re.compile(r"[*?\[]")
_QUERY: Final = re.compile(r"[=~<>]")
_STATE: Final = "Hash[String[1], Data]"


class Target(RunbookObject):
    """A node, with what the runbook has noted of it. Its hashes are replaced, never changed."""

    FOR_RUBY = (
        *("name", "uri", "safe_name", "target_alias", "config", "vars", "facts", "features", "plugin_hooks"),
        *("host", "password", "port", "protocol", "transport", "transport_config", "user"),
    )
    METHODS = frozenset({*FOR_RUBY, "resources"})

    def __init__(self, name: str, given: Hash) -> None:
        self.name = name
        self.define(given)

    def define(self, given: Hash) -> None:
        self.uri: str | None = given.get("uri")
        self.target_alias: list[str] | str = given.get("target_alias") or []
        self.config: Hash = given.get("config") or {}
        self.vars: Hash = given.get("vars") or {}
        self.facts: Hash = given.get("facts") or {}
        self.features: list[str] = list(dict.fromkeys([*USUAL_FEATURES, *(given.get("features") or ())]))
        self.plugin_hooks: Hash = given.get("plugin_hooks") or {}
        self.resources: dict[str, ResourceInstance] = {}
        self._address = _address(self.uri or "")
        password = self._address.password
        self.safe_name = self.name.replace(f":{password}@", "@") if password else self.name

    @property
    def transport(self) -> str:
        return self._address.scheme or to_text(self.config.get("transport")) or _TRANSPORT

    protocol = transport

    @property
    def transport_config(self) -> Hash:
        found = self.config.get(self.transport)
        return found if type(found) is dict else {}

    @property
    def host(self) -> Value:
        return self._address.hostname or self.transport_config.get("host")

    @property
    def port(self) -> Value:
        return self._address.port or self.transport_config.get("port")

    @property
    def user(self) -> Value:
        return unquote(self._address.username or "") or self.transport_config.get("user")

    @property
    def password(self) -> Value:
        return unquote(self._address.password or "") or self.transport_config.get("password")

    @property
    def node(self) -> str:
        """The name of the node that it stands for."""
        if self.transport in _NOT_NODES:
            message = f"{self} has the {self.transport} transport, and a runbook reaches only nodes with an agent"
            raise RunbookError(message, "muster/unsupported")
        return to_text(self.host or self.name)

    @property
    def run_as(self) -> str | None:
        return to_text(self.transport_config.get("run-as")) or None

    def add_facts(self, facts: Hash) -> None:
        self.facts = _merged(self.facts, facts)

    def __str__(self) -> str:
        return self.safe_name


def _address(uri: str) -> SplitResult:
    try:
        address = urlsplit(uri if "://" in uri else f"//{uri}")
        _ = address.port
    except ValueError:
        raise RunbookError("A target's URI is not valid", "bolt/parse-error") from None
    return address


def _merged(old: Value, new: Value) -> Value:
    if type(old) is not dict or type(new) is not dict:
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}


class ResourceInstance(RunbookObject):
    """The observed and the desired state of one resource on a target."""

    TAKES = dict.fromkeys(
        ("add_event", "set_state", "overwrite_state", "set_desired_state", "overwrite_desired_state"), _STATE
    )
    FOR_RUBY = ("target", "type", "title", "state", "desired_state", "events", "reference")
    METHODS = frozenset({*TAKES, *FOR_RUBY})

    def __init__(self, given: Hash) -> None:
        self.target: Target = given["target"]
        self.resource_type = to_text(given["type"]).capitalize()
        self.title: str = given["title"]
        self.state: Hash = given.get("state") or {}
        self.desired_state: Hash = given.get("desired_state") or {}
        self.events: list[Hash] = given.get("events") or []
        self.reference = f"{self.resource_type}[{self.title}]"

    def call_method(self, name: str, arguments: list[Value], block: Value) -> Value:
        # Every object's `type` is its data type.
        return super().call_method("resource_type" if name == "type" else name, arguments, block)

    def add_event(self, event: Hash) -> list[Hash]:
        self.events = [*self.events, event]
        return self.events

    def set_state(self, state: Hash) -> Hash:
        return self.overwrite_state(self.state | state)

    def overwrite_state(self, state: Hash) -> Hash:
        self.state = state
        return state

    def set_desired_state(self, state: Hash) -> Hash:
        return self.overwrite_desired_state(self.desired_state | state)

    def overwrite_desired_state(self, state: Hash) -> Hash:
        self.desired_state = state
        return state

    def index(self, keys: list[Value]) -> Value:
        return self.state.get(checked(keys, "Tuple[String[1]]", "ResourceInstance[]")[0])

    def to_data(self) -> Hash:
        return {name: value for name, value in self.attributes().items() if name != "reference"}

    def __str__(self) -> str:
        return self.reference

    def __hash__(self) -> int:
        return hash((self.target, self.reference))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ResourceInstance) and (self.target, self.reference) == (other.target, other.reference)


class Targets:
    """One runbook's targets. A name always gives the same object, so what is noted of it lasts."""

    def __init__(self, find_nodes: Callable[[str], list[str]]) -> None:
        self._find_nodes = find_nodes
        self._named: dict[str, Target] = {}
        self._aliases: dict[str, str] = {}
        self._added: dict[str, None] = {}
        """Those that the runbook has made, which belong to `all` like the fleet's nodes."""

    def define(self, given: Hash) -> Target:
        name = to_text(given.get("name") or given.get("uri"))
        if not name or name == EVERY_NODE or _SEPARATORS.search(name):
            raise RunbookError("A Target needs a name or a uri, with no space or comma in it", INVENTORY_ERROR)
        target = self._target(name)
        target.define(given)
        aliases = [target.target_alias] if isinstance(target.target_alias, str) else target.target_alias
        self._aliases.update(dict.fromkeys(aliases, name))
        self._added[name] = None
        return target

    def resolve(self, spec: Value) -> list[Target]:
        return list(dict.fromkeys(self._expand(spec)))

    def _expand(self, spec: Value) -> list[Target]:
        if isinstance(spec, Target):
            return [spec]
        if type(spec) is list:
            return [target for each in spec for target in self._expand(each)]
        if type(spec) is not str:
            raise PuppetError(f"A target is a name or a Target, not a value of type {type_name(spec)}")
        if _QUERY.search(spec) and "://" not in spec:
            return list(map(self._target, self._find_nodes(spec)))
        return [self._target(name) for word in _SEPARATORS.split(spec) if word for name in self._names(word)]

    def _names(self, word: str) -> list[str]:
        if word == EVERY_NODE:
            return [*self._find_nodes("*"), *self._added]
        if word in self._named or "://" in word or not _GLOB.search(word):
            return [self._aliases.get(word, word)]
        names = self._find_nodes(word)
        if not names:
            raise RunbookError(f"No node matches {word}", "bolt.inventory/wildcard-error")
        return names

    def _target(self, name: str) -> Target:
        if name not in self._named:
            self._named[name] = Target(name, {"uri": name})
        return self._named[name]
