"""`lookup_options`: how the data itself asks for a key to be merged and converted."""

from typing import Final

from muster_language.errors import PuppetError
from muster_language.hiera.search import Search
from muster_language.values import MISSING, Hash, Value
from muster_language.values.regexp import Regexp

_NONE: Final[Hash] = {}


class Options:
    """The `lookup_options` that hold for one module's keys, by name and by pattern."""

    __slots__ = ("_patterns", "table")

    def __init__(self, table: Hash) -> None:
        self.table = table
        self._patterns = [(Regexp(key), entry) for key, entry in table.items() if key.startswith("^")]

    def of(self, key: str) -> Hash:
        """The key's own entry, or else that of the first pattern to match it."""
        entry = self.table.get(key)
        if entry is None:
            for pattern, candidate in self._patterns:
                if pattern.test(key):
                    entry = candidate
                    break
        if entry is None or entry is False or type(entry) is str:
            return _NONE
        if type(entry) is not dict:
            raise PuppetError(f"The lookup_options of '{key}' must be a hash")
        return entry


def checked_table(found: Value, module: str | None) -> Hash:
    """What a layer gave for `lookup_options`, if that layer may say it."""
    if found is MISSING or found is None:
        return {}
    if type(found) is not dict or any(type(key) is not str for key in found):
        raise PuppetError("lookup_options must be a hash whose keys are text")
    for key in found:
        if module and not key.removeprefix("^").startswith(f"{module}::"):
            raise PuppetError(
                f"The module {module} has lookup_options for '{key}', which does not start with {module}::"
            )
    return found


def convert(search: Search, key: str, value: Value, conversion: Value) -> Value:
    """Applies `convert_to`: a type, alone or followed by more arguments for `new`."""
    compilation = search.hiera.compilation
    target, *arguments = conversion if type(conversion) is list and conversion else [conversion]
    if search.hiera.explanation:
        search.hiera.explanation.value("Converted by lookup_options", conversion)
    try:
        return compilation.call(
            search.scope, "new", [compilation.parse_type(target) if type(target) is str else target, value, *arguments]
        )
    except PuppetError as error:
        raise PuppetError(f"The convert_to option of '{key}' failed: {error.message}") from None
