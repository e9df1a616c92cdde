"""The `Puppet::LookupContext` that a backend function is handed."""

from collections.abc import Callable
from typing import Final, NoReturn

from muster_language.errors import PuppetError
from muster_language.formats.documents import decode
from muster_language.hiera.interpolation import interpolate
from muster_language.hiera.search import Search
from muster_language.values import Block, Hash, Value, pairs, to_key

_ARGUMENT_COUNTS: Final = {
    "module_name": 0,
    "environment_name": 0,
    "not_found": 0,
    "explain": 0,
    "interpolate": 1,
    "cache": 2,
    "cache_all": 1,
    "cache_has_key": 1,
    "cached_value": 1,
    "cached_entries": 0,
    "cached_file_data": 1,
}


class NotFound(Exception):
    """Ends a backend function that has no value for the key."""


class LookupContext:
    """The `Puppet::LookupContext` that a custom backend is given.

    Its cache belongs to one location of one level, and lasts for one compile.
    """

    METHODS: Final = frozenset(_ARGUMENT_COUNTS)

    def __init__(self, search: Search, module_name: str | None, cache: Hash, key: str | None = None) -> None:
        self.search = search
        self.module_name = module_name
        self.environment_name: str = search.hiera.compilation.settings.environment
        self._cache = cache
        self._key = key

    @property
    def uncached_key(self) -> str | None:
        """The key that is being looked up, unless the cache has it. Most backends ask that first."""
        return None if self._key in self._cache else self._key

    @property
    def explaining(self) -> bool:
        return self.search.hiera.explanation is not None

    def not_found(self) -> NoReturn:
        raise NotFound

    def explain(self, text: str | Callable[[], Value]) -> None:
        if self.search.hiera.explanation:
            self.search.hiera.explanation.note(str(text() if callable(text) else text))

    def interpolate(self, value: Value) -> Value:
        return interpolate(self.search, value)

    def _is_own(self, key: Value) -> bool:
        return type(key) is str and key == self._key

    def _cache_for(self, key: Value) -> Hash:
        return self._cache if self._is_own(key) else self._shared_cache()

    def _shared_cache(self) -> Hash:
        """For a use by which the lookup of one key may affect that of another."""
        self.search.hiera.note_kept(None)
        return self._cache

    def cache(self, key: Value, value: Value) -> Value:
        self.search.hiera.note_kept(self._key if self._is_own(key) else None)
        self._cache[to_key(key)] = value
        return value

    def cache_all(self, entries: Hash) -> None:
        if type(entries) is not dict:
            raise PuppetError("cache_all expects a hash")
        self._shared_cache().update(entries)

    def cache_has_key(self, key: Value) -> bool:
        return to_key(key) in self._cache_for(key)

    def cached_value(self, key: Value) -> Value:
        return self._cache_for(key).get(to_key(key))

    def cached_entries(self, block: Block | None = None) -> list[Value] | None:
        entries = [list(pair) for pair in pairs(self._shared_cache())]
        if block is None:
            return entries
        for entry in entries:
            block.call(entry if block.parameter_count == 2 else [entry])
        return None

    def cached_file_data(self, path: str, block: Callable[[str], Value] | None = None) -> Value:
        """A file's text, or what the block makes of it. The block may read facts, so each compile runs it."""
        if type(path) is not str:
            raise PuppetError("cached_file_data expects a path")
        hiera = self.search.hiera
        if path not in hiera.file_data:
            inputs = hiera.compilation.inputs
            source = inputs.parsed(inputs.path(path), decode)
            if source is None:
                raise PuppetError(f"There is no file {path}")
            hiera.file_data[path] = block(source.text) if block else source.text
        return hiera.file_data[path]

    def call_method(self, name: str, arguments: list[Value], block: Block | None) -> Value:
        """`$context.name(arguments)`, for a name among METHODS."""
        if len(arguments) != _ARGUMENT_COUNTS[name]:
            raise PuppetError(f"The lookup context's {name} takes {_ARGUMENT_COUNTS[name]} arguments")
        if name == "explain" and block is None:
            raise PuppetError("The lookup context's explain needs a block")
        member = getattr(self, name)
        if name in ("explain", "cached_entries", "cached_file_data"):
            return member(*arguments, block)
        return member(*arguments) if callable(member) else member
