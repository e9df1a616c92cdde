"""`lookup`, the older `hiera` functions, and the built-in data backends."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Final

from muster_language.errors import MissingKeyError, PuppetError, did_you_mean
from muster_language.formats.documents import DataFile, json_file, yaml_file
from muster_language.functions.builtin import builtin
from muster_language.hiera.backends import decrypted, hocon_file, note_if_not_a_hash
from muster_language.hiera.context import LookupContext
from muster_language.hiera.search import NOTHING, Search
from muster_language.types import PType, describe_mismatch, parse_core_type
from muster_language.types.text import to_text
from muster_language.values import MISSING, Block, Hash, Value, flatten

if TYPE_CHECKING:
    from muster_language.evaluator.scope import Scope

_NAME: Final = "Variant[String, Array[String]]"
_MERGE: Final = "Variant[String[1], Hash[String, Scalar]]"
_OPTIONS: Final = {
    "value_type": "Optional[Type]",
    "default_value": "Any",
    "override": "Optional[Hash[String, Any]]",
    "default_values_hash": "Optional[Hash[String, Any]]",
    "merge": f"Optional[{_MERGE}]",
}


@builtin("lookup", "String", scope=True)
@builtin("lookup", _NAME, "Type?", f"{_MERGE}?", scope=True)
@builtin("lookup", _NAME, "Optional[Type]", f"Optional[{_MERGE}]", "Any", scope=True)
@builtin("lookup", _NAME, "Type?", f"{_MERGE}?", scope=True, block=1)
def lookup(
    scope: Scope,
    name: str | list[str],
    value_type: PType | None = None,
    merge: Value = None,
    default: Value = MISSING,
    block: Block | None = None,
) -> Value:
    return find_value(Search(scope.compilation.hiera, scope, NOTHING, NOTHING), name, value_type, merge, default, block)


@builtin("lookup", "Hash", scope=True)
@builtin("lookup", "Hash", scope=True, block=1)
def lookup_by_options(scope: Scope, options: Hash, block: Block | None = None) -> Value:
    options = dict(options)
    name = options.pop("name", None)
    _check(parse_core_type(_NAME), name, "lookup(): the option 'name'")
    return lookup_with_options(scope, name, options, block)


@builtin("lookup", _NAME, "Hash", scope=True)
@builtin("lookup", _NAME, "Hash", scope=True, block=1)
def lookup_with_options(scope: Scope, name: str | list[str], options: Hash, block: Block | None = None) -> Value:
    for option, value in options.items():
        if option not in _OPTIONS:
            raise PuppetError(f"lookup() has no option '{option}'", hint=did_you_mean(str(option), _OPTIONS))
        _check(parse_core_type(_OPTIONS[option]), value, f"lookup(): the option '{option}'")
    search = Search(
        scope.compilation.hiera,
        scope,
        options.get("override") or NOTHING,
        options.get("default_values_hash") or NOTHING,
    )
    default = options.get("default_value", MISSING)
    return find_value(search, name, options.get("value_type"), options.get("merge"), default, block)


def find_value(
    search: Search, name: str | list[str], value_type: PType | None, merge: Value, default: Value, block: Block | None
) -> Value:
    """The value of the first name that has one, or else the first of the defaults that applies."""
    names = [name] if isinstance(name, str) else name
    for each in names:
        value = search.overrides[each] if each in search.overrides else search.hiera.lookup(search, each, merge)
        if value is not MISSING:
            return _check(value_type, value, f"The lookup of '{each}'")
    value = _first_in(search.defaults, names)
    if value is MISSING:
        value = block(name) if block else default
    if value is MISSING:
        wanted = " or ".join(f"'{each}'" for each in names) or "an empty list of keys"
        hint = did_you_mean(names[0], search.hiera.known_keys(names[0])) if names else None
        raise MissingKeyError(f"Hiera has no value for {wanted}, and the lookup has no default", hint=hint)
    return _check(value_type, value, "The default of this lookup")


def _first_in(table: Mapping[str, Value], names: list[str]) -> Value:
    return next((table[name] for name in names if name in table), MISSING) if table else MISSING


def _check(expected: PType | None, value: Value, subject: str) -> Value:
    if expected is not None and not expected.matches(value):
        raise PuppetError(f"{subject} {describe_mismatch(expected, value)}")
    return value


def _legacy(name: str, merge: str) -> Callable[..., Value]:
    @builtin(name, "String", "Any?", "Any?", scope=True)
    @builtin(name, "String", "Any?", scope=True, block=1)
    def legacy(scope: Scope, key: str, *rest: Value, block: Block | None = None) -> Value:
        default, override, *_ = (MISSING, *rest, None) if block or not rest else (*rest, None)
        hiera = scope.compilation.hiera
        paths = () if override is None else tuple(map(to_text, flatten([override])))
        search = Search(hiera, scope, NOTHING, NOTHING, True, not hiera.has_version_5, paths)
        value = find_value(search, key, None, merge, default, block)
        if name != "hiera_include":
            return value
        if value is None:
            raise PuppetError(f"hiera_include found no classes under '{key}'")
        return None if value in ([], "", {}) else scope.compilation.call(scope, "include", [value])

    return legacy


hiera = _legacy("hiera", "first")
hiera_array = _legacy("hiera_array", "unique")
hiera_hash = _legacy("hiera_hash", "hash")
hiera_include = _legacy("hiera_include", "unique")


def _read(name: str, options: Hash, context: Value, reader: Callable[[str, bytes], DataFile]) -> Hash:
    if not isinstance(context, LookupContext):
        raise PuppetError(f"{name}() needs the Puppet::LookupContext that Hiera gives to a backend")
    if type(options.get("path")) is not str:
        raise PuppetError(f"{name}() needs the option 'path'")
    if len(options) > 1 and name != "eyaml_lookup_key":
        raise PuppetError(f"{name}() takes no option but 'path'")
    inputs = context.search.hiera.compilation.inputs
    file = inputs.parsed(inputs.path(options["path"]), reader)
    if file is None:
        raise PuppetError(f"There is no file {options['path']}")
    note_if_not_a_hash(context.search, file)
    return file.data


@builtin("yaml_data", "Hash", "Any")
def yaml_data(options: Hash, context: Value) -> Hash:
    return _read("yaml_data", options, context, yaml_file)


@builtin("json_data", "Hash", "Any")
def json_data(options: Hash, context: Value) -> Hash:
    return _read("json_data", options, context, json_file)


@builtin("hocon_data", "Hash", "Any")
def hocon_data(options: Hash, context: Value) -> Hash:
    return _read("hocon_data", options, context, hocon_file)


@builtin("eyaml_lookup_key", "String", "Hash", "Any")
def eyaml_lookup_key(key: str, options: Hash, context: Value) -> Value:
    data = _read("eyaml_lookup_key", options, context, yaml_file)
    if key not in data:
        context.not_found()
    return decrypted(context.search, data[key], options)
