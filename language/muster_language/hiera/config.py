"""Reads and checks hiera.yaml, in versions 3, 4 and 5."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final

from muster_language.errors import Place, PuppetError, Source, did_you_mean
from muster_language.formats.documents import yaml_file
from muster_language.formats.scalars import Symbol
from muster_language.hiera.merge import Strategy, is_data, strategy_for
from muster_language.values import Hash, Value

_BACKEND_KINDS: Final = ("data_hash", "lookup_key", "data_dig")
_LEGACY_KINDS: Final = ("hiera3_backend", "v4_data_hash")
_LOCATION_KINDS: Final = ("path", "paths", "glob", "globs", "uri", "uris", "mapped_paths")
_LEGACY_BACKENDS: Final = {
    "yaml": ("data_hash", "yaml_data", "yaml"),
    "json": ("data_hash", "json_data", "json"),
    "hocon": ("data_hash", "hocon_data", "conf"),
    "eyaml": ("lookup_key", "eyaml_lookup_key", "eyaml"),
}

_TEXT: Final = "text that is not empty"
_TEXTS: Final = "a list of texts"
_TEXT_OR_TEXTS: Final = "text, or a list of texts"
_HASH: Final = "a hash"
_HASHES: Final = "a list of levels, each a hash"
_NUMBER: Final = "a number, without quotes"


@dataclass(frozen=True, eq=False)
class Level:
    """One entry of a hierarchy, before its variables are filled in."""

    name: str
    kind: str
    function: str
    place: Place | None = None
    datadir: str = "."
    """Relative to the code's root, or absolute."""
    location_kind: str | None = None
    """`path`, `glob`, `uri` or `mapped_path`. A backend may do without."""
    locations: tuple[str, ...] = ()
    options: Hash = field(default_factory=dict)
    extension: str = ""
    """What versions 3 and 4 add to each path."""


@dataclass(frozen=True, eq=False)
class Config:
    """One hiera.yaml of any version, as the levels of version 5."""

    path: str
    version: int
    levels: tuple[Level, ...]
    default_levels: tuple[Level, ...] | None = None
    hash_merge: Strategy | None = None
    """What version 3's merge_behavior puts in place of `hiera_hash`'s merge."""
    plan_levels: tuple[Level, ...] | None = None
    """What a runbook searches instead, outside its apply blocks."""


def default_config(folder: str) -> Config:
    path = posixpath.join(folder, "hiera.yaml")
    return _Reader(Source(path, "")).version_5({"version": 5})


def function_config(name: str) -> Config:
    """The hierarchy of `data_provider: function`, which came before Hiera 5."""
    return Config(name, 5, (Level(f"The function {name}", "v4_data_hash", name),))


def parse_config(path: str, content: bytes) -> Config:
    file = yaml_file(path, content)
    reader = _Reader(file.source)
    version = file.data.get("version")
    read = {"3": reader.version_3, "4": reader.version_4, "5": reader.version_5}.get(str(version or 3))
    if read is None:
        raise PuppetError(f"hiera.yaml has versions 3, 4 and 5, but not {version}", file.place("version"))
    return read(file.data)


def _has_shape(value: Value, shape: str) -> bool:
    if shape == _TEXT_OR_TEXTS:
        return _has_shape(value, _TEXT) or _has_shape(value, _TEXTS)
    if shape in (_TEXTS, _HASHES):
        return type(value) is list and all(_has_shape(item, _TEXT if shape == _TEXTS else _HASH) for item in value)
    return type(value) is {_TEXT: str, _HASH: dict, _NUMBER: int}[shape] and value != ""


def _listed(value: Value) -> tuple[str, ...]:
    return tuple(value) if type(value) is list else (value,)


class _Reader:
    """The checker and converter of one hiera.yaml, whose errors point at the key that is wrong."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._folder = posixpath.dirname(source.path)

    def _find(self, key: Value, after: int = 0, value: str = "") -> Place:
        """Where a key seems to be written. It is only for messages, so a search of the text will do."""
        pattern = rf"""(?m)^[^#\n]*?(?<!\w)({re.escape(str(key))})["']?\s*:\s*["']?{re.escape(value)}"""
        start = self._source.text.rfind("\n", 0, after) + 1
        match = re.compile(pattern).search(self._source.text, start)
        return Place(self._source, *match.span(1)) if match else Place(self._source, after, after + 1)

    def _check(self, table: Hash, shapes: Mapping[str, str], subject: str, after: int = 0) -> None:
        for key, value in table.items():
            if key not in shapes:
                hint = did_you_mean(str(key), shapes)
                raise PuppetError(f"{subject} has no setting '{key}'", self._find(key, after), hint)
            if not _has_shape(value, shapes[key]):
                raise PuppetError(f"{subject}: {key} must be {shapes[key]}", self._find(key, after))

    def _named(self, entries: list[Hash], after: int = 0) -> list[tuple[Hash, str, Place]]:
        """Each entry of a hierarchy, with what messages call it and where it is."""
        named: dict[str, tuple[Hash, str, Place]] = {}
        for number, entry in enumerate(entries, 1):
            name = entry.get("name")
            if not _has_shape(name, _TEXT):
                raise PuppetError(f"Level {number} of the hierarchy needs a name", self._find("hierarchy", after))
            assert isinstance(name, str)
            place = self._find("name", after, name)
            if name in named:
                raise PuppetError(f"Two levels of the hierarchy are named '{name}'", place)
            named[name] = (entry, f"The level '{name}'", place)
            after = self._source.text.find("\n", place.end) + 1 or place.end
        return list(named.values())

    def version_5(self, settings: Hash) -> Config:
        settings = {
            **settings,
            "defaults": _or(settings.get("defaults"), {"data_hash": "yaml_data"}),
            "hierarchy": _or(settings.get("hierarchy"), [{"name": "Common", "path": "common.yaml"}]),
        }
        hierarchies = dict.fromkeys(("hierarchy", "plan_hierarchy", "default_hierarchy"), _HASHES)
        self._check(settings, {"version": _NUMBER, "defaults": _HASH, **hierarchies}, "hiera.yaml")
        defaults = settings["defaults"]
        place = self._find("defaults")
        shapes = {**dict.fromkeys((*_BACKEND_KINDS, "datadir"), _TEXT), "options": _HASH}
        self._check(defaults, shapes, "defaults", place.start)
        _one_of(defaults, _BACKEND_KINDS, "defaults", place)
        _check_options(defaults.get("options", {}), "defaults", place)
        levels = {
            key: tuple(self._level(defaults, *named) for named in self._named(settings[key], self._find(key).start))
            for key in hierarchies
            if key in settings
        }
        default_levels, plan_levels = levels.get("default_hierarchy"), levels.get("plan_hierarchy")
        return Config(self._source.path, 5, levels["hierarchy"], default_levels, plan_levels=plan_levels)

    def _level(self, defaults: Hash, entry: Hash, subject: str, place: Place) -> Level:
        shapes = dict.fromkeys(("name", "datadir", *_BACKEND_KINDS, *_LEGACY_KINDS), _TEXT)
        shapes |= {kind: _TEXTS if kind.endswith("s") else _TEXT for kind in _LOCATION_KINDS}
        self._check(entry, {**shapes, "options": _HASH}, subject, place.start)
        _check_options(entry.get("options", {}), subject, place)
        kind = _one_of(entry, _BACKEND_KINDS + _LEGACY_KINDS, subject, place)
        kind = kind or _one_of(defaults, _BACKEND_KINDS, subject, place)
        if kind is None:
            raise PuppetError(f"{subject} names no backend", place, "Add `data_hash: yaml_data` to it or to defaults.")
        if kind == "hiera3_backend":
            raise _hiera_3_backend(entry[kind], place)
        location_kind = _one_of(entry, _LOCATION_KINDS, subject, place)
        locations = _listed(entry[location_kind]) if location_kind else ()
        if location_kind == "mapped_paths" and len(locations) != 3:
            raise PuppetError(f"{subject}: mapped_paths must list a variable, a name for each item, and a path", place)
        if location_kind and not locations:
            raise PuppetError(f"{subject}: {location_kind} is empty", place)
        entry = defaults | entry
        return Level(
            entry["name"],
            kind,
            entry[kind],
            place,
            posixpath.join(self._folder, entry.get("datadir", "data")),
            location_kind and location_kind.removesuffix("s"),
            locations,
            entry.get("options", {}),
        )

    def version_4(self, settings: Hash) -> Config:
        settings = {key: value for key, value in settings.items() if value is not None}
        self._check(settings, {"version": _NUMBER, "datadir": _TEXT, "hierarchy": _HASHES}, "hiera.yaml")
        shapes = {**dict.fromkeys(("name", "backend", "datadir", "path"), _TEXT), "paths": _TEXTS}
        levels = []
        for entry, subject, place in self._named(settings.get("hierarchy", [{"name": "common", "backend": "yaml"}])):
            self._check(entry, shapes, subject, place.start)
            if entry.get("backend") not in ("yaml", "json", "hocon"):
                raise PuppetError(f"{subject} needs a backend of yaml, json or hocon", place)
            kind, function, extension = _LEGACY_BACKENDS[entry["backend"]]
            datadir = posixpath.join(self._folder, entry.get("datadir") or settings.get("datadir", "data"))
            paths = _listed(entry.get("paths", entry.get("path", entry["name"])))
            levels.append(Level(entry["name"], kind, function, place, datadir, "path", paths, {}, "." + extension))
        return Config(self._source.path, 4, tuple(levels))

    def version_3(self, settings: Hash) -> Config:
        settings = {key: _without_symbols(value) for key, value in settings.items() if value is not None}
        backends = _listed(settings.get("backends", "yaml"))
        shapes = {"version": _NUMBER, "backends": _TEXT_OR_TEXTS, "hierarchy": _TEXT_OR_TEXTS, "logger": _TEXT}
        shapes |= {"merge_behavior": _TEXT, "deep_merge_options": _HASH} | {str(name): _HASH for name in backends}
        try:
            self._check(settings, shapes, "Version 3 of hiera.yaml")
        except PuppetError as error:
            if "version" not in settings:
                error.hint = "A file with no version is taken for version 3. Add `version: 5` if that is meant."
            raise
        place = self._find("backends")
        if len(set(backends)) < len(backends):
            raise PuppetError("A backend is listed twice", place)
        paths = _listed(settings.get("hierarchy", ["nodes/%{::trusted.certname}", "common"]))
        levels = []
        for name in backends:
            options = dict(settings.get(name, {}))
            kind, function, extension = _LEGACY_BACKENDS.get(name, ("hiera3_backend", name, name))
            datadir = options.pop("datadir", None) or "hieradata"
            extension = options.get("extension") or extension
            options = options if name == "eyaml" else {}
            levels.append(Level(name, kind, function, place, str(datadir), "path", paths, options, f".{extension}"))
        return Config(self._source.path, 3, tuple(levels), hash_merge=self._merge_behavior(settings))

    def _merge_behavior(self, settings: Hash) -> Strategy | None:
        behavior = settings.get("merge_behavior", "native")
        if behavior == "native":
            return None
        if behavior not in ("deep", "deeper"):
            raise PuppetError("merge_behavior must be native, deep or deeper", self._find("merge_behavior"))
        name = "reverse_deep" if behavior == "deep" else "unconstrained_deep"
        return strategy_for({**settings.get("deep_merge_options", {}), "strategy": name})


def check_global(config: Config) -> None:
    if config.version == 4:
        raise PuppetError(f"{config.path} is version 4, which the global layer can't use")
    for level in config.levels:
        if level.kind == "hiera3_backend":
            raise _hiera_3_backend(level.function, level.place)


def check_outside_module(config: Config) -> None:
    if config.default_levels is not None:
        raise PuppetError(f"{config.path} has a default_hierarchy, which only a module may have")


def _hiera_3_backend(name: str, place: Place | None) -> PuppetError:
    hint = "Use a Hiera 5 backend: data_hash, lookup_key or data_dig."
    return PuppetError(f"muster can't run the Hiera 3 backend '{name}'", place, hint)


def _or(value: Value, default: Value) -> Value:
    return default if value is None or value is False else value


def _without_symbols(value: Value) -> Value:
    return value.name if type(value) is Symbol else value


def _one_of(table: Hash, keys: tuple[str, ...], subject: str, place: Place) -> str | None:
    present = [key for key in keys if key in table]
    if len(present) > 1:
        raise PuppetError(f"{subject} has both {present[0]} and {present[1]}, and may have only one", place)
    return present[0] if present else None


def _check_options(options: Hash, subject: str, place: Place) -> None:
    for name, value in options.items():
        if name in ("path", "uri"):
            raise PuppetError(f"{subject} sets the option '{name}', which Hiera sets itself", place)
        if type(name) is not str or not re.fullmatch(r"[A-Za-z](?::?[\w-]*[0-9A-Za-z])?", name, re.ASCII):
            raise PuppetError(f"{subject} has an option with the invalid name '{name}'", place)
        if not is_data(value):
            raise PuppetError(f"{subject}: the option '{name}' must be plain data", place)
