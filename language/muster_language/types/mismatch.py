"""Says why a value is not of a type."""

from collections.abc import Iterator

from muster_language.errors import did_you_mean
from muster_language.types.alias import AliasType
from muster_language.types.base import UNDEF, PType
from muster_language.types.collections import ArrayType, CollectionType, HashType, StructType, TupleType
from muster_language.types.inference import type_name
from muster_language.types.scalars import BooleanType, NumericType
from muster_language.types.strings import EnumType, PatternType, StringType
from muster_language.types.text import inspect
from muster_language.types.unions import OptionalType, VariantType
from muster_language.types.wrappers import SensitiveType
from muster_language.values import Sensitive, Value, pairs


def describe_mismatch(expected: PType, value: Value) -> str:
    """Words such as "expects a String value, got Integer", which lead to the part at fault in a collection."""
    alike = [option for option in _options(expected, ()) if _same_kind(option, value)]
    if len(alike) == 1 and isinstance(alike[0], CollectionType):
        return _within(alike[0], value) or f"expects {_wanted(expected)}, got {_sized(value)}"
    if not alike:
        return f"expects {_wanted(expected)}, got {type_name(value)}"
    if type(value) is Sensitive:
        return f"expects {_wanted(expected)}, got Sensitive[{type_name(value.value)}]"
    if type(value) in (list, dict) or (value and all(isinstance(option, StringType) for option in alike)):
        return f"expects {_wanted(expected)}, got {_sized(value)}"
    choices = [choice for option in alike if isinstance(option, EnumType) for choice in option.values]
    hint = did_you_mean(value, choices) if choices else None
    return f"expects {_wanted(expected)}, got {inspect(value)}" + (f". {hint}" if hint else "")


def passes_unchecked(expected: PType, value: Value) -> bool:
    """Whether a value that doesn't match fails only at a bare `Optional` or `Variant`.

    Puppet refuses a named parameter only if it can describe the mismatch, and for these two it has no words.
    """
    options = _options(expected.resolved().normalize(), ())
    for option in options:
        if isinstance(option, OptionalType):
            return True
        if not _same_kind(option, value):
            continue
        if isinstance(option, SensitiveType) and option.inner and passes_unchecked(option.inner, value.value):
            return True
        if isinstance(option, CollectionType) and _has_shape(option, value):
            parts = _parts(option, value)
            if all(ptype.matches(part) or passes_unchecked(ptype, part) for _, ptype, part in parts):
                return True
    return not options


def describe_type_mismatch(expected: PType, found: PType) -> str:
    return f"expects {_wanted(expected)}, got {_cut(repr(found))}"


def _options(ptype: PType, visiting: tuple[PType, ...]) -> list[PType]:
    if isinstance(ptype, AliasType) and ptype.target:
        return [] if ptype in visiting else _options(ptype.target, (*visiting, ptype))
    if isinstance(ptype, VariantType):
        return [option for member in ptype.members for option in _options(member, visiting)]
    if isinstance(ptype, OptionalType) and ptype.inner:
        return [UNDEF, *_options(ptype.inner, visiting)]
    return [ptype]


def _same_kind(option: PType, value: Value) -> bool:
    """Whether the value is of the right kind, so that its content is what is wrong."""
    kind = type(value)
    if kind is str:
        return isinstance(option, StringType | EnumType | PatternType)
    if kind is list or kind is dict:
        kinds = (ArrayType, TupleType) if kind is list else (HashType, StructType)
        return type(option) is CollectionType or isinstance(option, kinds)
    if isinstance(option, NumericType):
        return kind in option.kinds
    if isinstance(option, BooleanType | SensitiveType):
        return kind is (bool if isinstance(option, BooleanType) else Sensitive)
    return option.name == type_name(value)


def _within(expected: CollectionType, value: Value) -> str | None:
    if isinstance(expected, StructType):
        for key, _ in pairs(value):
            if type(key) is not str or key not in expected.fields:
                hint = did_you_mean(key, expected.fields) if type(key) is str else None
                return f"has the unknown key {inspect(key)}" + (f". {hint}" if hint else "")
        if missing := sorted(expected.required - value.keys()):
            return f"expects a value for the key {inspect(missing[0])}"
    elif not _has_shape(expected, value):
        return None
    for at, ptype, part in _parts(expected, value):
        if not ptype.matches(part):
            return f"{at} {describe_mismatch(ptype, part)}"
    return None


def _has_shape(expected: CollectionType, value: Value) -> bool:
    if isinstance(expected, StructType):
        return expected.required <= set(value) <= expected.fields.keys()
    return expected.sizes().matches(len(value))


def _parts(expected: CollectionType, value: Value) -> Iterator[tuple[str, PType, Value]]:
    """Each part of a collection of the right shape: words for where it is, its type and its value."""
    if isinstance(expected, StructType):
        for key, item in pairs(value):
            yield f"entry {inspect(key)}", expected.fields[key].type, item
    elif isinstance(expected, HashType):
        for key, item in pairs(value):
            yield f"key {inspect(key)}", expected.keys, key
            yield f"entry {inspect(key)}", expected.values, item
    elif isinstance(expected, ArrayType | TupleType):
        for index, item in enumerate(value):
            yield f"index {index}", expected.item if isinstance(expected, ArrayType) else expected.item_at(index), item


def _wanted(expected: PType) -> str:
    text = _cut(repr(expected))
    article = "an" if text[0] in "AEIOU" and not text.startswith("URI") else "a"
    if isinstance(expected, AliasType) and expected.target and not expected.built_in:
        meaning = _cut(expected.target.write(None))
        if meaning != text:
            return f"{article} {text} value ({meaning})"
    return f"{article} {text} value"


def _cut(text: str) -> str:
    return text if len(text) <= 400 else text[:400] + "..."


def _sized(value: Value) -> str:
    return f"{'an' if type(value) is list else 'a'} {type_name(value)} of size {len(value)}"
