"""The places that a level searches, each of which gives a key's value or MISSING."""

from collections.abc import Callable
from typing import Final, Protocol

from muster_language.errors import PuppetError
from muster_language.evaluator.scope import Scope
from muster_language.formats.documents import DataFile, json_file, value_fault, yaml_file
from muster_language.formats.scalars import text_or_binary
from muster_language.hiera.config import Level
from muster_language.hiera.context import LookupContext, NotFound
from muster_language.hiera.interpolation import interpolate, interpolate_key
from muster_language.hiera.keys import LookupKey, bury
from muster_language.hiera.search import Search
from muster_language.values import MISSING, Hash, Value
from muster_language.values.binary import Binary


def hocon_file(path: str, content: bytes) -> DataFile:
    from muster_language.formats.hocon import read_hocon

    return read_hocon(path, content)


READERS: Final[dict[tuple[str, str], Callable[[str, bytes], DataFile]]] = {
    ("data_hash", "yaml_data"): yaml_file,
    ("data_hash", "json_data"): json_file,
    ("data_hash", "hocon_data"): hocon_file,
    ("lookup_key", "eyaml_lookup_key"): yaml_file,
}
"""The built-in backends, which are run without the cost of a function call."""
_INERT: Final = frozenset({int, float, bool, type(None)})


class Location:
    """One place that a level searches. This base class is a path where there is no file."""

    __slots__ = ("label", "pattern")
    exists = False

    def __init__(self, label: str, pattern: str) -> None:
        self.label = label
        self.pattern = pattern
        """As hiera.yaml has it."""

    def find(self, search: Search, key: LookupKey) -> Value:
        return MISSING

    def contents(self) -> tuple[Hash | None, Hash | None] | None:
        """A file's data, unless a custom backend has it, and the options."""
        return None


class FileLocation(Location):
    """A data file. It holds nothing of any one compile, so compiles share it."""

    __slots__ = ("_strays", "file")
    exists = True

    def __init__(self, pattern: str, file: DataFile) -> None:
        super().__init__(file.source.path, pattern)
        self.file = file
        self._strays: dict[str, list[Value]] = {}

    def keys_outside(self, module: str) -> list[Value]:
        """The keys that no lookup would find here, as they lack the module's name."""
        if module not in self._strays:
            keys = (key for key in self.file.data if key != "lookup_options")
            self._strays[module] = [key for key in keys if not str(key).startswith(f"{module}::")]
        return self._strays[module]

    def find(self, search: Search, key: LookupKey) -> Value:
        value = self.file.data.get(key.root, MISSING)
        if (
            value is MISSING
            or type(value) in _INERT
            or (type(value) is str and "%{" not in value and "ENC[" not in value)
        ):
            return value
        try:
            return self._resolve(search, _checked(key, value))
        except PuppetError as error:
            raise error.at(self.file.place(key.root)) from None

    def _resolve(self, search: Search, value: Value) -> Value:
        return interpolate(search, value)

    def contents(self) -> tuple[Hash, Hash | None]:
        return self.file.data, None


class EncryptedLocation(FileLocation):
    """A data file of eyaml, whose values are decrypted when they are found."""

    __slots__ = ("_options",)

    def __init__(self, pattern: str, file: DataFile, options: Hash) -> None:
        super().__init__(pattern, file)
        self._options = options

    def _resolve(self, search: Search, value: Value) -> Value:
        return decrypted(search, value, self._options)

    def contents(self) -> tuple[Hash, Hash | None]:
        return self.file.data, self._options


def decrypted(search: Search, value: Value, options: Hash) -> Value:
    """A value of an eyaml file, decrypted and then interpolated."""
    if type(value) is dict:
        return {interpolate_key(search, key): decrypted(search, item, options) for key, item in value.items()}
    if type(value) is list:
        return [decrypted(search, item, options) for item in value]
    if type(value) is not str or "ENC[" not in value:
        return interpolate(search, value)
    from muster_language.hiera.eyaml import decrypt_text, with_placeholders

    seed = search.hiera.compilation.settings.placeholder_seed
    if seed is not None:
        search.hiera.warn_once("Encrypted values stand as NOT_DECRYPTED_..., so this result must not be applied")
        return interpolate(search, with_placeholders(value, seed))
    inputs = search.hiera.compilation.inputs
    plain = decrypt_text(inputs, value, options)
    if isinstance(binary := text_or_binary(plain.encode(errors="surrogateescape")), Binary):
        inputs.secrets.add(str(binary))
        return binary
    if plain != value and not inputs.secrets.holds(plain):
        inputs.secrets.note(plain)
    if "%{" not in plain or plain == value:
        return interpolate(search, plain)
    try:
        with search.hiera.silenced():
            result = interpolate(search, plain)
    except PuppetError:
        # The cause would quote the secret, as would a warning or an explanation.
        raise PuppetError("An encrypted value holds a %{...} that can't be interpolated") from None
    if type(result) is str and result.strip():
        inputs.secrets.add(result)
    return result


class Backend(Protocol):
    """What a `lookup_key` function gives for one location from `as_backend(options, cache)`, if it has that."""

    def lacks(self, scope: Scope, key: str) -> bool: ...

    def find(self, scope: Scope, key: str, context: LookupContext) -> Value: ...


class FunctionLocation(Location):
    """A location of a custom backend, with the answers that it gave in this compile."""

    __slots__ = ("_answers", "_backend", "_cache", "_level", "_module", "_options", "_whole")
    exists = True

    def __init__(self, label: str, pattern: str, level: Level, module: str | None, options: Hash) -> None:
        super().__init__(label, pattern)
        self._level = level
        self._module = module
        self._options = options
        self._backend: Backend | None = None
        self._cache: Hash = {}
        self._answers: dict[str, Value] = {}
        self._whole: Hash | None = None

    def find(self, search: Search, key: LookupKey) -> Value:
        if self._backend and self._backend.lacks(search.scope, key.root) and key.root not in self._answers:
            return MISSING
        kind = self._level.kind
        if kind in ("data_hash", "v4_data_hash"):
            value = self._data(search).get(key.root, MISSING)
            return value if value is MISSING else interpolate(search, _checked(key, value))
        name = key.root if kind == "lookup_key" else key.text
        if name not in self._answers:
            value = self._call(search, name if kind == "lookup_key" else [key.root, *key.segments])
            if value is MISSING:
                return MISSING
            search.hiera.note_kept(key.root)
            self._answers[name] = _checked(key, value) if kind == "lookup_key" else bury(key, _checked(key, value))
        return self._answers[name]

    def contents(self) -> tuple[None, Hash]:
        return None, self._options

    def _data(self, search: Search) -> Hash:
        if self._whole is None:
            data = self._call(search)
            if data is MISSING:
                return {}
            if type(data) is not dict:
                raise PuppetError(f"The backend {self._level.function} must return a hash", self._level.place)
            self._whole = data
        return self._whole

    def _call(self, search: Search, *arguments: Value) -> Value:
        level = self._level
        compilation = search.hiera.compilation
        key = arguments[0] if level.kind == "lookup_key" else None
        context = LookupContext(search, self._module, self._cache, key)
        try:
            function = compilation.function(level.function)
            if function is None:
                raise PuppetError(f"There is no function {level.function} for the level '{level.name}'")
            if key is not None and hasattr(function, "as_backend") and compilation.profile is None:
                self._backend = self._backend or function.as_backend(self._options, self._cache)
                return self._backend.find(search.scope, key, context)
            search.hiera.note_kept(None)
            given = [] if level.kind == "v4_data_hash" else [*arguments, dict(self._options), context]
            return function(search.scope, given, None)
        except NotFound:
            return MISSING
        except PuppetError as error:
            raise error.at(level.place) from None


def _checked(key: LookupKey, value: Value) -> Value:
    if type(value) is not str and (fault := value_fault(value)):
        raise PuppetError(f"The value of '{key.root}' {fault}")
    return value


def note_if_not_a_hash(search: Search, file: DataFile) -> None:
    if file.is_other:
        if search.hiera.compilation.settings.strict:
            raise PuppetError("A data file must hold a hash of keys and values", file.source.at_line(1))
        search.hiera.warn_once(f"{file.source.path} is passed over, since it holds no hash of keys and values")
