"""Looks a key up through the global layer, the environment and the key's module.

A layer is one hiera.yaml. It has levels, and each level comes to some locations once the node's variables are filled in
(`layer.py`). A lookup first gathers `lookup_options` from the layers, which choose the merge strategy unless the caller
did. The strategy is then applied three times over: among a level's locations, a layer's levels and the layers. Each
value is interpolated where it is found, which may start further lookups. A module's default hierarchy is tried only if
all of that finds nothing, and `convert_to` comes last.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Final, NamedTuple

from muster_language.errors import PuppetError
from muster_language.hiera.config import Config
from muster_language.hiera.keys import LookupKey, dig, parse_key
from muster_language.hiera.layer import Layer
from muster_language.hiera.layers import ConfigResult, environment_config, global_config, module_config
from muster_language.hiera.merge import FIRST, HASH, UNIQUE, Strategy, strategy_for
from muster_language.hiera.options import Options, checked_table, convert
from muster_language.hiera.search import NOTHING, Explanation, Search
from muster_language.values import MISSING, Value

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation
    from muster_language.evaluator.scope import Scope

NESTING_LIMIT: Final = 50
WORK_LIMIT: Final = 3_000_000
"""The values that one lookup may copy, which stops data whose interpolations multiply each other."""
_WORK_OF_A_LOOKUP: Final = 50
_OPTIONS_KEY: Final = parse_key("lookup_options")
_CONSTANT_VARIABLES: Final = frozenset({"facts", "trusted", "server_facts"})

Finder = Callable[[Search, LookupKey, Strategy], Value]


class _Module(NamedTuple):
    """A module's own layer, and that of its `default_hierarchy`."""

    layer: Layer | None
    defaults: Layer | None


class Hiera:
    """The state of one compile's lookups."""

    def __init__(self, compilation: "Compilation") -> None:
        self.compilation = compilation
        self.explanation: Explanation | None = None
        """Set it to have each step of the lookups that follow written down."""
        self.file_data: dict[str, Value] = {}
        self.hierarchy_variables: dict[str, Value] = {}
        self._modules: dict[str, _Module] = {}
        self._stacks: dict[str | None, list[Finder]] = {}
        self._options: dict[str | None, Options] = {}
        self._default_options: dict[str, Options] = {}
        self._in_progress: list[str] = []
        self._work = 0
        self._silent = False

    def fill_parameters(self, scope: "Scope", wanted: list[tuple[str, str]], parameters: dict[str, Value]) -> None:
        """The automatic lookup of a class's parameters, which are given with their keys."""
        search = Search(self, scope, NOTHING, NOTHING)
        for parameter, name in wanted:
            value = self.lookup(search, name, None)
            if value is not MISSING:
                parameters[parameter] = value

    def lookup(self, search: Search, name: str, merge: Value) -> Value:
        """The key's value or MISSING. A `merge` of None leaves the choice to lookup_options."""
        key = parse_key(name)
        if key.root == "lookup_options":
            return MISSING
        if self.compilation.tracer is not None:
            self.compilation.tracer.looked_up(key.root)
        if not self._in_progress:
            self._work = 0
        options = self._options.get(key.module) or self._gather_options(search, key.module)
        entry = options.of(key.root) if options.table else options.table
        chosen = entry.get("merge") if merge is None else merge
        strategy = FIRST if chosen is None else strategy_for(chosen)
        if self.explanation is None:
            value = self._find(search, key, strategy)
        else:
            origin = ", as lookup_options ask" if merge is None and chosen is not None else ""
            title = f"Looking up '{name}' with the {strategy.name} strategy{origin}"
            with self.explanation.step(title, sensitive="Sensitive" in str(entry.get("convert_to"))):
                value = self._find(search, key, strategy)
                if value is MISSING:
                    self.explanation.note("Not found")
                else:
                    self.explanation.value("Result", value)
        if entry and value is not MISSING and entry.get("convert_to") is not None:
            return convert(search, name, value, entry["convert_to"])
        return value

    def interpolated(self, search: Search, name: str) -> Value:
        """What `%{lookup('name')}` stands for."""
        self.spend(_WORK_OF_A_LOOKUP)
        if name in search.overrides:
            return search.overrides[name]
        value = self.lookup(replace(search, version_3=False) if search.version_3 else search, name, None)
        return search.defaults.get(name, "") if value is MISSING else value

    def known_keys(self, name: str) -> list[str]:
        """The keys of the files that were searched for a name, for a hint when it was not among them."""
        module = self._modules.get(parse_key(name).module or "")
        layers = [self._global[1] if self._global else None, self._environment, *(module or ())]
        return [key for layer in layers if layer for key in layer.known_keys()]

    def _find(self, search: Search, key: LookupKey, strategy: Strategy) -> Value:
        if search.global_only:
            return dig(key, self._in_global(search, key, strategy))
        stack = self._stacks.get(key.module) or self._stack(key.module)
        if strategy is FIRST:
            for find in stack:
                value = find(search, key, FIRST)
                if value is not MISSING:
                    break
        else:
            # Puppet always merges three layers, and a merge of several places differs from that of one.
            value = strategy.search([*stack, _nowhere], lambda find: find(search, key, strategy))
        if key.segments:
            value = dig(key, value)
        if value is MISSING and key.module and (defaults := self._modules[key.module].defaults):
            return dig(key, self._in_defaults(search, key, key.module, defaults))
        return value

    def _stack(self, module: str | None) -> list[Finder]:
        layers = [self._environment, self._module(module).layer if module else None]
        stack: list[Finder] = [layer.find for layer in layers if layer]
        if self._global or not stack:
            stack.insert(0, self._in_global)
        self._stacks[module] = stack
        return stack

    def _in_global(self, search: Search, key: LookupKey, strategy: Strategy) -> Value:
        if self._global is None:
            return MISSING
        config, layer = self._global
        if config.version == 5:
            return layer.find(search, key, strategy)
        if search.extra_paths:
            layer = layer.with_paths_first(search.extra_paths)
        search = replace(search, version_3=True, global_only=search.global_only or not self.has_version_5)
        if not search.legacy or key is _OPTIONS_KEY:
            return layer.find(search, key, strategy)
        value = layer.find(search, key, config.hash_merge if strategy is HASH and config.hash_merge else strategy)
        if value is not MISSING and strategy is HASH and type(value) is not dict:
            raise PuppetError(f"The value of '{key.root}' is not a hash")
        if value is not MISSING and key.segments and strategy in (HASH, UNIQUE):
            raise PuppetError(f"With version 3 of hiera.yaml, the dotted key '{key.text}' can't be merged")
        return value

    def _in_defaults(self, search: Search, key: LookupKey, module: str, layer: Layer) -> Value:
        """A default_hierarchy is merged only as its own lookup_options ask."""
        if module not in self._default_options:
            self._default_options[module] = Options(checked_table(self._options_in(search, layer.find), module))
            self.note_loaded("default lookup options", module, self._default_options[module].table)
        return layer.find(search, key, strategy_for(self._default_options[module].of(key.root).get("merge")))

    def _gather_options(self, search: Search, module: str | None) -> Options:
        if module is None:
            table = checked_table(self._options_in(search, self._in_global), None)
            if self._environment:
                table = checked_table(self._options_in(search, self._environment.find), None) | table
            options = Options(table)
        else:
            options = self._options.get(None) or self._gather_options(search, None)
            layer = self._module(module).layer
            found = self._options_in(search, layer.find) if layer else MISSING
            if found is not MISSING:
                # In Puppet, a module whose lookup_options are null loses the environment's too.
                options = Options({} if found is None else checked_table(found, module) | options.table)
        self._options[module] = options
        self.note_loaded("lookup options", module, options.table)
        return options

    def _options_in(self, search: Search, find: Finder) -> Value:
        explanation, self.explanation = self.explanation, None
        try:
            return find(Search(self, search.scope, NOTHING, NOTHING), _OPTIONS_KEY, HASH)
        finally:
            self.explanation = explanation

    @contextmanager
    def silenced(self) -> Iterator[None]:
        """Within it, nothing is explained or warned of."""
        before = self.explanation, self._silent
        self.explanation = None
        self._silent = True
        try:
            yield
        finally:
            self.explanation, self._silent = before

    @cached_property
    def _global(self) -> tuple[Config, Layer] | None:
        config = self.compilation.inputs.remembered("hiera global", global_config, self.compilation)
        self.note_loaded("global hiera.yaml", None, config)
        return (config, Layer(f"Global layer ({config.path})", config.levels)) if config else None

    @cached_property
    def _environment_config(self) -> Config | None:
        return self._config_of(
            None, self.compilation.inputs.remembered("hiera environment", environment_config, self.compilation)
        )

    @cached_property
    def _environment(self) -> Layer | None:
        config = self._environment_config
        return Layer(f"Environment layer ({config.path})", config.levels) if config else None

    @property
    def has_version_5(self) -> bool:
        """Without a version 5 hierarchy in the environment, the `hiera` functions see only the global layer."""
        return self._environment_config is not None and self._environment_config.version == 5

    def _module(self, name: str) -> _Module:
        if name not in self._modules:
            config = self._config_of(
                name, self.compilation.inputs.remembered(("hiera module", name), module_config, self.compilation, name)
            )
            layer = defaults = None
            if config:
                layer = Layer(f"Module layer ({config.path})", config.levels, name)
                if config.default_levels is not None:
                    defaults = Layer(f"Module's default hierarchy ({config.path})", config.default_levels, name)
            self._modules[name] = _Module(layer, defaults)
        return self._modules[name]

    def _config_of(self, module: str | None, found: ConfigResult) -> Config | None:
        self.note_loaded("hiera.yaml", module, found.config)
        if found.warning:
            self.warn_once(found.warning)
        return found.config

    def enter(self, name: str) -> None:
        """Notes that a key or variable is being resolved, until `leave`."""
        chain = self._in_progress
        if name in chain:
            steps = [each.removeprefix("%") for each in (*chain[chain.index(name) :], name)]
            raise PuppetError(f"A lookup needs its own result: {' -> '.join(steps)}")
        if len(chain) >= NESTING_LIMIT:
            raise PuppetError(f"Lookups within the lookup of '{chain[0]}' are nested more than {NESTING_LIMIT} deep")
        chain.append(name)

    def leave(self) -> None:
        self._in_progress.pop()

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > WORK_LIMIT and self._in_progress:
            raise PuppetError(f"The lookup of '{self._in_progress[0]}' expands to more than {WORK_LIMIT:,} values")

    def note_hierarchy_variable(self, name: str, value: Value) -> None:
        """A hierarchy is resolved again when a variable in it has changed. One that is set at top scope never does."""
        if name not in _CONSTANT_VARIABLES and (value is MISSING or not name.startswith("::")):
            self.hierarchy_variables[name] = value

    def warn_once(self, text: str) -> None:
        if not self._silent:
            self.compilation.log("warning", text, once=("hiera", text))

    def note_kept(self, key: str | None) -> None:
        if self.compilation.tracer is not None:
            self.compilation.tracer.keeps_answer(key)

    def note_loaded(self, kind: str, name: str | None, value: Value) -> None:
        if self.compilation.tracer is not None:
            self.compilation.tracer.loaded(kind, name, value)


def _nowhere(search: Search, key: LookupKey, strategy: Strategy) -> Value:
    return MISSING
