"""One hierarchy as it stands for one node: the locations that its levels come to, and the search through them."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Final, NamedTuple

from muster_language.code.inputs import FactView, Inputs
from muster_language.errors import PuppetError
from muster_language.evaluator.tracer import Hierarchy
from muster_language.formats.documents import DataFile
from muster_language.hiera.backends import (
    READERS,
    EncryptedLocation,
    FileLocation,
    FunctionLocation,
    Location,
    note_if_not_a_hash,
)
from muster_language.hiera.config import Level
from muster_language.hiera.interpolation import interpolate, variable
from muster_language.hiera.keys import LookupKey
from muster_language.hiera.merge import FIRST, Strategy
from muster_language.hiera.search import NOTHING, Explanation, Search
from muster_language.values import MISSING, Hash, Value, identity, pairs

_PER_NODE: Final = re.compile("certname|clientcert|fqdn|hostname")


class _Resolved(NamedTuple):
    """A hierarchy with its variables filled in: each level's locations, and those that exist."""

    levels: list[tuple[Level, list[Location]]]
    present: list[Location]
    tables: list[tuple[Hash, Location]] | None
    """The data of all that is present, unless a custom backend is among it."""
    variables: dict[str, Value]
    """The variables that it was made from and that may differ at a later lookup."""


class Layer:
    """The hierarchy of one hiera.yaml in one compile. It is resolved again when a variable in its paths changes."""

    def __init__(self, title: str, levels: tuple[Level, ...], module: str | None = None) -> None:
        self._title = title
        self._levels = levels
        self._module = module
        self._resolved: _Resolved | None = None

    def with_paths_first(self, paths: tuple[str, ...]) -> "Layer":
        return Layer(self._title, tuple(replace(level, locations=paths + level.locations) for level in self._levels))

    def known_keys(self) -> list[str]:
        present = self._resolved.present if self._resolved else []
        return [key for each in present if isinstance(each, FileLocation) for key in each.file.data if type(key) is str]

    def find(self, search: Search, key: LookupKey, strategy: Strategy) -> Value:
        resolved = self._resolved
        if resolved is None or (resolved.variables and not _unchanged(search, resolved.variables)):
            resolved = self._resolved = self._resolve(search)
        hiera = search.hiera
        holder = None
        if resolved.tables is not None and hiera.explanation is None:
            root = key.root
            for table, holder in resolved.tables:  # noqa: B007
                if root in table:
                    break
            else:
                return MISSING
        hiera.enter(key.text)
        try:
            if holder is not None and strategy is FIRST:
                return holder.find(search, key)
            if hiera.explanation:
                return self._explain(search, key, strategy, resolved, hiera.explanation)
            return _search(resolved, search, key, strategy)
        except PuppetError as error:
            if error.place is None and strategy is not FIRST:
                error.message += f" for the key '{key.root}'"
                error.trail += [each.file.place(key.root) for each in _files_with(resolved, key)]
            raise
        finally:
            hiera.leave()

    def _explain(
        self, search: Search, key: LookupKey, strategy: Strategy, resolved: _Resolved, explanation: Explanation
    ) -> Value:
        def in_location(location: Location) -> Value:
            origin = f" (from {location.pattern})" if re.search(r"%\{|[*?{\[]", location.pattern) else ""
            with explanation.step(location.label + origin):
                value = location.find(search, key)
                if value is MISSING:
                    explanation.note("no such key" if location.exists else "no such file")
                else:
                    explanation.value("found", value)
                return value

        def in_level(entry: tuple[Level, list[Location]]) -> Value:
            with explanation.step(f"Level '{entry[0].name}' ({entry[0].function})"):
                if not entry[1]:
                    explanation.note("no files")
                return strategy.search(entry[1], in_location)

        with explanation.step(self._title):
            return strategy.search(resolved.levels, in_level)

    def _resolve(self, search: Search) -> _Resolved:
        search = Search(search.hiera, search.scope, NOTHING, NOTHING, version_3=search.version_3)
        variables = search.hiera.hierarchy_variables = {}
        levels = []
        for level in self._levels:
            try:
                levels.append((level, self._locations(search, level)))
            except PuppetError as error:
                raise error.at(level.place) from None
        present = [location for _, locations in levels for location in locations if location.exists]
        tables: list[tuple[Hash, Location]] = [
            (location.file.data, location) for location in present if isinstance(location, FileLocation)
        ]
        if self._module:
            _warn_of_strays(search, present, self._module)
        if search.hiera.compilation.tracer is not None:
            files = [[location.contents() for location in locations] for _, locations in levels]
            search.hiera.note_loaded("hierarchy", self._title, Hierarchy(files, variables.copy()))
        has_backend = len(tables) < len(present)
        return _Resolved(levels, present, None if has_backend else tables, variables)

    def _locations(self, search: Search, level: Level) -> list[Location]:
        hiera = search.hiera
        inputs = hiera.compilation.inputs
        options = interpolate(search, level.options, True) if level.options else level.options
        reader = READERS.get((level.kind, level.function))
        if reader and level.function not in hiera.compilation.own_functions:
            if level.location_kind in (None, "uri"):
                raise PuppetError(f"The level '{level.name}' needs a path, a glob or mapped_paths for {level.function}")
            return [_file(search, level, reader, options, *path) for path in _paths(search, level)]

        def backend(label: str, pattern: str, location: Hash) -> Location:
            return FunctionLocation(label, pattern, level, self._module, options | location)

        if level.location_kind is None:
            return [backend("with no location", "", {})]
        if level.location_kind == "uri":
            uris = [(pattern, _checked_uri(interpolate(search, pattern, True))) for pattern in level.locations]
            return [backend(uri, pattern, {"uri": uri}) for pattern, uri in uris]
        paths = [(pattern, inputs.path(text)) for pattern, text in _paths(search, level)]
        return [
            backend(path, pattern, {"path": inputs.real_path(path)})
            if inputs.is_file(path) or inputs.is_folder(path)
            else Location(path, pattern)
            for pattern, path in paths
        ]


def _warn_of_strays(search: Search, locations: list[Location], module: str) -> None:
    for location in locations:
        if isinstance(location, FileLocation) and (keys := location.keys_outside(module)):
            named = ", ".join(map(str, keys[:5])) + (f" and {len(keys) - 5} more" if keys[5:] else "")
            search.hiera.warn_once(f"{location.label}: a module's keys must start with {module}::, unlike {named}")


def _search(resolved: _Resolved, search: Search, key: LookupKey, strategy: Strategy) -> Value:
    if strategy is FIRST:
        for location in resolved.present:
            value = location.find(search, key)
            if value is not MISSING:
                return value
        return MISSING

    def find(location: Location) -> Value:
        return location.find(search, key)

    return strategy.search(resolved.levels, lambda level: strategy.search(level[1], find))


def _files_with(resolved: _Resolved, key: LookupKey) -> list[FileLocation]:
    return [each for each in resolved.present if isinstance(each, FileLocation) and key.root in each.file.data]


def _unchanged(search: Search, variables: dict[str, Value]) -> bool:
    if search.version_3:
        return False
    for name, before in variables.items():
        now = search.scope.peek(name)
        if now is before:
            continue
        if type(now) is FactView:
            if type(before) is not FactView or now.path != before.path:
                return False
        elif identity(now) != identity(before):
            return False
    return True


def _paths(search: Search, level: Level) -> list[tuple[str, str]]:
    """Each path of a level, as written and as it comes out."""
    datadir = interpolate(search, level.datadir, True)
    if search.hiera.compilation.settings.strict:
        # Puppet 8 excuses an unknown variable in a path, but treats a datadir as it does data.
        interpolate(search, level.datadir)
    if level.location_kind == "mapped_path":
        collection, name, pattern = level.locations
        named = [
            (pattern, interpolate(replace(search, overrides={name: item}), pattern, True))
            for item in _mapped_items(collection, variable(search, collection, True))
        ]
    else:
        named = [(pattern, interpolate(search, pattern, True)) for pattern in level.locations]
    named = [(pattern, _full_path(text, datadir, level.extension)) for pattern, text in named]
    if level.location_kind != "glob":
        return named
    from muster_language.hiera.globs import expand_glob

    inputs = search.hiera.compilation.inputs
    return [
        (pattern, path)
        for pattern, glob in named
        for path in inputs.remembered(("hiera glob", glob), expand_glob, inputs, glob)
    ]


def _full_path(text: str, datadir: str, extension: str) -> str:
    path = text if text.startswith("/") else f"{datadir}/{text}"
    return path if text.endswith(extension) else path + extension


def _mapped_items(name: str, value: Value) -> list[Value]:
    if value is None or value == "":
        return []
    if type(value) is dict:
        return [list(pair) for pair in pairs(value)]
    if type(value) not in (str, list):
        raise PuppetError(f"mapped_paths needs '{name}' to be an array or text")
    return value if type(value) is list else [value]


def _checked_uri(uri: str) -> str:
    if re.search(r'[^!-~]|["<>\\^`{|}]', uri.partition("?")[0]):
        raise PuppetError(f"'{uri}' is not a valid URI")
    return uri


def _file(
    search: Search, level: Level, reader: Callable[[str, bytes], DataFile], options: Hash, pattern: str, text: str
) -> Location:
    inputs = search.hiera.compilation.inputs
    key = ("hiera file", reader, pattern, text)
    location = inputs.remembered(key, _open, inputs, reader, pattern, text)
    if not isinstance(location, FileLocation):
        # There is such a path for every node, so keeping them would grow with the fleet.
        if _PER_NODE.search(pattern):
            inputs.forget(key)
        return location
    note_if_not_a_hash(search, location.file)
    if level.kind == "lookup_key":
        return EncryptedLocation(pattern, location.file, options)
    if options:
        raise PuppetError(f"The level '{level.name}' has options, which {level.function} does not take")
    return location


def _open(inputs: Inputs, reader: Callable[[str, bytes], DataFile], pattern: str, text: str) -> Location:
    path = inputs.path(text)
    file = inputs.parsed(path, reader)
    if file is not None:
        return FileLocation(pattern, file)
    if "." not in posixpath.basename(path) and inputs.is_folder(path):
        raise PuppetError(f"The path {pattern} comes to {path}, which is a folder")
    return Location(path, pattern)
