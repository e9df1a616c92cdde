"""Functions written in Python: those of a program that embeds the compiler, and those that modules ship."""

from __future__ import annotations

import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, Final, TypeVar

from muster_language.code.inputs import unviewed
from muster_language.errors import PuppetError, Source
from muster_language.evaluator.jumps import Jump
from muster_language.formats.documents import decode
from muster_language.hiera.context import LookupContext, NotFound
from muster_language.hiera.keys import dig, parse_key
from muster_language.hiera.search import NOTHING, Search
from muster_language.types import describe_mismatch
from muster_language.values import MISSING, Block, Key, Sensitive, Value, make_hash
from muster_language.values.binary import Binary

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation
    from muster_language.evaluator.scope import Function, Scope

F = TypeVar("F", bound=Callable[..., Any])
_DECLARATION: Final = "__muster_function__"


@dataclass(frozen=True)
class _Declaration:
    """What a Python function declares of itself: its types, and whether it is pure."""

    parameter_types: tuple[str, ...] = ()
    returns: str | None = None
    pure: bool = False


def function(*parameter_types: str, returns: str | None = None, pure: bool = False) -> Callable[[F], F]:
    """Gives a Python function Puppet types for its arguments and result. The last type also covers `*rest`.

    `pure` promises that the result depends only on the arguments and on what is asked of `caller`. Without it,
    catalogs that call the function are never cached.
    """
    if not all(isinstance(each, str) for each in parameter_types):
        raise TypeError("write @function() with its brackets, and give the types as text")

    def declare(body: F) -> F:
        setattr(body, _DECLARATION, _Declaration(parameter_types, returns, pure))
        return body

    return declare


class Caller:
    """The compile that is calling a function. What is read through it joins the catalog's read set."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def variable(self, name: str, default: Any = None) -> Any:
        """A variable as the calling code sees it. Dots reach inside: `facts.os.family`, `trusted.certname`."""
        key = parse_key(name)
        value = unviewed(dig(key, self._scope.peek(key.root)))
        return default if value is MISSING else to_python(value)

    def lookup(self, key: str, default: Any = None, merge: str | Mapping[str, Any] | None = None) -> Any:
        hiera = self._scope.compilation.hiera
        value = hiera.lookup(Search(hiera, self._scope, NOTHING, NOTHING), key, from_python(merge))
        return default if value is MISSING else to_python(value)

    def call(self, name: str, *arguments: Any) -> Any:
        """Calls any function, such as `file`, `include` or `warning`."""
        return to_python(self._scope.compilation.call(self._scope, name, from_python(arguments)))


def to_python(value: Value) -> Any:
    """A copy that its receiver may change, since compiles share their values."""
    kind = type(value)
    if kind is list:
        return [to_python(item) for item in value]
    if kind is dict:
        return {_python_key(key): to_python(item) for key, item in value.items()}
    if kind is Sensitive:
        return Sensitive(to_python(value.value))
    return value.data if kind is Binary else value


def _python_key(key: Any) -> Any:
    return key.value if type(key) is Key and type(key.value) in (bool, float) else key


def from_python(value: Any) -> Value:
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise PuppetError("Puppet has no value for an integer of more than 64 bits")
    if value is None or type(value) in (str, bool, int, float):
        return value
    if isinstance(value, list | tuple):
        return [from_python(item) for item in value]
    if isinstance(value, Mapping):
        return make_hash((from_python(key), from_python(item)) for key, item in value.items())
    if isinstance(value, bytes):
        return Binary(value)
    if isinstance(value, Sensitive):
        return Sensitive(from_python(value.value))
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    if type(value).__module__.startswith("muster_language.") and not isinstance(value, LookupContext | Caller):
        return value
    raise PuppetError(f"Puppet has no value for a Python {type(value).__name__}")


class PythonFunction:
    """A Python callable as a `Function`. Keyword-only parameters named `block` and `caller` are filled in."""

    def __init__(self, name: str, body: Callable[..., Any], source: Source | None = None) -> None:
        self._name = name
        self._body = body
        self._source = source
        self._declaration: _Declaration = getattr(body, _DECLARATION, _Declaration())
        try:
            self._signature = inspect.signature(body)
        except ValueError:
            self._signature = inspect.Signature([inspect.Parameter("arguments", inspect.Parameter.VAR_POSITIONAL)])
        parameters = self._signature.parameters.values()
        self._keywords = {each.name: each for each in parameters if each.kind is each.KEYWORD_ONLY}

    def __call__(self, scope: Scope, arguments: list[Value], block: Block | None) -> Value:
        compilation = scope.compilation
        declaration = self._declaration
        if not declaration.pure:
            compilation.inputs.uncacheable(f"it calls {self._name}, a Python function that is not declared pure")
        keywords = self._keyword_arguments(scope, block)
        try:
            self._signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise PuppetError(f"{self._name}: {error}") from None
        types = declaration.parameter_types
        for number, argument in enumerate(arguments if types else ()):
            self._check(compilation, types[min(number, len(types) - 1)], argument, f"argument {number + 1}")
        try:
            result = from_python(self._body(*map(to_python, arguments), **keywords))
        except (PuppetError, Jump, NotFound):
            raise
        except (Exception, SystemExit) as error:
            raise _failure(f"{self._name} raised", error, self._source) from error
        compilation.secrets.note_sensitive(result)
        if declaration.returns:
            self._check(compilation, declaration.returns, result, "the result")
        return result

    def read_code(self) -> str:
        return self._source.text if self._source else ""

    def _keyword_arguments(self, scope: Scope, block: Block | None) -> dict[str, Any]:
        keywords: dict[str, Any] = {"caller": Caller(scope)} if "caller" in self._keywords else {}
        wanted = self._keywords.get("block")
        if block is None:
            if wanted and wanted.default is wanted.empty:
                raise PuppetError(f"{self._name} needs a block")
            return keywords
        if wanted is None:
            raise PuppetError(f"{self._name} takes no block")

        def call_block(*values: Any) -> Any:
            if len(values) < block.least or (block.most is not None and len(values) > block.most):
                raise PuppetError(f"{self._name} gives its block {len(values)} arguments, which the block can't take")
            return to_python(block.call(from_python(values)))

        return {**keywords, "block": call_block}

    def _check(self, compilation: Compilation, type_text: str, value: Value, subject: str) -> None:
        expected = compilation.parse_type(type_text)
        if not expected.matches(value):
            raise PuppetError(f"{self._name}: {subject} {describe_mismatch(expected, value)}")


def _failure(opening: str, error: BaseException, source: Source | None) -> PuppetError:
    place = None
    if source:
        lines = [each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == source.path]
        place = source.at_line(lines[-1] or 1) if lines else None
    return PuppetError(f"{opening} {type(error).__name__}: {error}", place)


def load(compilation: Compilation, name: str) -> Function | None:
    """The function `module::a::b` of `module/lib/muster/functions/a/b.py`, if there is that file."""
    module, _, rest = name.partition("::")
    folder = compilation.layout.module(module) if rest else None
    if folder is None:
        return None
    path = f"{folder}/lib/muster/functions/{rest.replace('::', '/')}.py"
    loaded = compilation.inputs.parsed(path, _run_file)
    if loaded is None:
        return None
    source, namespace = loaded
    leaf = rest.rpartition("::")[2]
    body = getattr(namespace, leaf, None)
    if not callable(body):
        raise PuppetError(f"{path} must define a Python function named {leaf}")
    return PythonFunction(name, body, source)


def check_python(path: str, content: bytes) -> tuple[Source, Any]:
    """The file's source and its compiled code, which has not been run."""
    source = decode(path, content)
    try:
        return source, compile(source.text, path, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise PuppetError(f"Not valid Python: {error.msg}", source.at_line(error.lineno or 1)) from None


def _run_file(path: str, content: bytes) -> tuple[Source, ModuleType]:
    source, code = check_python(path, content)
    namespace = ModuleType(f"<{path}>")
    # Dataclasses look their module up by name while they are being defined.
    sys.modules[namespace.__name__] = namespace
    try:
        exec(code, namespace.__dict__)
    except (Exception, SystemExit) as error:
        raise _failure("Loading this file raised", error, source) from error
    finally:
        sys.modules.pop(namespace.__name__, None)
    return source, namespace
