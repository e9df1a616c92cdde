"""Built-ins that match, split and substitute with regular expressions."""

from typing import Any, Final

from muster_language.errors import PuppetError
from muster_language.evaluator.scope import Scope
from muster_language.functions.builtin import builtin
from muster_language.types import PType, type_name
from muster_language.types.strings import PatternType, RegexpType
from muster_language.types.unions import VariantType
from muster_language.values import Hash, Sensitive, Value
from muster_language.values.regexp import Regexp, escape
from muster_language.values.sizes import MAX_TEXT, check_length

_TARGET: Final = "Variant[String, Array[String]]"
_TEXT: Final = "Variant[String, Sensitive[String]]"
_SECRET_TARGET: Final = f"Variant[Sensitive[String], Array[{_TEXT}], Sensitive[Array[{_TEXT}]]]"
_REPLACEMENT: Final = "Variant[String, Hash[String, String]]"
_BY_STRING: Final = ("String", _REPLACEMENT, "Optional[Pattern[/^[GEIM]*$/]]?", "Enum['N', 'E', 'S', 'U']?")
_BY_REGEXP: Final = ("Variant[Regexp, Type[Regexp]]", _REPLACEMENT, "Pattern[/^G?$/]?")
_RUBY_FLAGS: Final = {"I": "i", "M": "m", "E": "x"}


@builtin("split", "String", "String")
@builtin("split", "String", "Variant[Regexp, Type[Regexp]]")
def split(text: str, pattern: Value) -> list[str]:
    return _regexp(pattern).split(text)


@builtin("split", "Sensitive[String]", "Variant[String, Regexp, Type[Regexp]]", scope=True)
def split_secret(scope: Scope, secret: Sensitive, pattern: Value) -> Sensitive:
    if scope.compilation.settings.puppet < 8:
        raise PuppetError("split() takes a Sensitive value only in Puppet 8", hint="Unwrap it first.")
    return Sensitive(split(secret.value, pattern))


@builtin("regsubst", _TARGET, *_BY_STRING)
def regsubst(target: Value, pattern: str, replacement: str | Hash, flags: str | None = None, _: str = "U") -> Value:
    flags = flags or ""
    options = "".join(letter for flag, letter in _RUBY_FLAGS.items() if flag in flags)
    return _substitute(target, Regexp(pattern, options), replacement, "G" in flags)


@builtin("regsubst", _TARGET, *_BY_REGEXP)
def regsubst_regexp(target: Value, pattern: Value, replacement: str | Hash, flags: str = "") -> Value:
    if isinstance(pattern, PType):
        # Puppet takes the source of a Regexp type as plain text here.
        pattern = Regexp(escape(_regexp(pattern).source))
    return _substitute(target, pattern, replacement, flags == "G")


@builtin("regsubst", _SECRET_TARGET, *_BY_STRING, scope=True)
@builtin("regsubst", _SECRET_TARGET, *_BY_REGEXP, scope=True)
def regsubst_secret(scope: Scope, target: Value, *rest: Value) -> Value:
    """OpenVox's addition. A Sensitive string stays so, and a Sensitive array comes back plain, as it does there."""
    if scope.compilation.settings.puppet < 8:
        raise PuppetError("regsubst() takes a Sensitive value only in OpenVox 8", hint="Unwrap it first.")
    plain = target.value if type(target) is Sensitive else target
    if type(plain) is list:
        return [scope.compilation.call(scope, "regsubst", [item, *rest]) for item in plain]
    return Sensitive(scope.compilation.call(scope, "regsubst", [plain, *rest]))


def _substitute(target: Value, pattern: Regexp, replacement: str | Hash, every: bool) -> Value:
    if type(target) is list:
        return [_substitute(text, pattern, replacement, every) for text in target]
    if isinstance(replacement, dict):
        table = replacement
        longest = max(map(len, table.values()), default=0)
        _check_growth(target, pattern, longest, 0, every)
        return pattern.substitute(target, lambda found: str(table.get(found.group(0), "")), every)
    _check_growth(target, pattern, len(replacement), replacement.count("\\"), every)
    return pattern.substitute(target, replacement, every)


def _check_growth(text: str, pattern: Regexp, length: int, references: int, every: bool) -> None:
    if (len(text) + 1) * (length + references) > MAX_TEXT:
        count = len(pattern.find_all(text)) if every else 1
        check_length(count * length + references * len(text), "regsubst")


def _regexp(pattern: Value) -> Regexp:
    if type(pattern) is Regexp:
        return pattern
    if type(pattern) is str:
        return Regexp(pattern)
    found: Regexp = getattr(pattern.resolved(), "regexp", None) or Regexp("")
    return found


@builtin("match", "String", "Any")
def match(text: str, pattern: Any) -> list[str | None] | None:
    """The whole match and its groups, for the first of the patterns that matches."""
    if type(pattern) is str or type(pattern) is Regexp:
        found = _regexp(pattern).search(text)
        return [found.group(0), *found.groups()] if found else None
    return next((groups for each in _alternatives(pattern) if (groups := match(text, each))), None)


@builtin("match", "Array[String]", "Any")
def match_each(texts: list[str], pattern: Value) -> list[Value]:
    return [match(text, pattern) for text in texts]


def _alternatives(pattern: Value) -> list[Value]:
    if type(pattern) is list:
        return pattern
    resolved = pattern.resolved() if isinstance(pattern, PType) else None
    if isinstance(resolved, VariantType):
        return list(resolved.members)
    if isinstance(resolved, PatternType):
        return list(resolved.regexps)
    if isinstance(resolved, RegexpType) and resolved.regexp:
        return [resolved.regexp]
    raise PuppetError(f"match() needs a string, a regular expression or a type made of them, not {type_name(pattern)}")
