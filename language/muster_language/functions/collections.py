"""Built-ins that measure, search and reshape arrays and hashes."""

from collections.abc import Iterable
from typing import Final

from muster_language import values
from muster_language.functions.builtin import builtin
from muster_language.functions.iteration import elements
from muster_language.types.text import ruby_text
from muster_language.values import Block, Hash, Sensitive, Value, from_key, identity, pairs, to_key, truthy
from muster_language.values.regexp import Regexp
from muster_language.values.sizes import check_length, check_nested

_ONLY_TEXT: Final = frozenset({str})


@builtin("empty", "Variant[Collection, String, Numeric, Undef]")
def empty(value: Value) -> bool:
    return not value and type(value) is not int and type(value) is not float


@builtin("empty", "Sensitive[String]")
def empty_secret(secret: Sensitive) -> bool:
    return not secret.value


@builtin("empty", "Binary")
def empty_binary(binary: Value) -> bool:
    return not binary.data


@builtin("length", "Variant[Collection, String]")
@builtin("size", "Variant[Collection, String]")
def length(value: Value) -> int:
    return len(value)


@builtin("length", "Binary")
@builtin("size", "Binary")
def binary_length(binary: Value) -> int:
    return len(binary.data)


@builtin("keys", "Hash")
def keys(table: Hash) -> list[Value]:
    return [from_key(key) for key in table]


@builtin("values", "Hash")
def hash_values(table: Hash) -> list[Value]:
    return list(table.values())


@builtin("flatten", "Any*")
def flatten(*arguments: Value) -> list[Value]:
    check_nested(arguments, "flatten")
    return values.flatten(arguments)


@builtin("join", "Array", "String?")
def join(array: list[Value], separator: str = "") -> str:
    parts = array
    if not _ONLY_TEXT.issuperset(map(type, array)):
        check_nested(array, "join")
        parts = list(_texts(array))
    check_length(sum(map(len, parts)) + len(separator) * len(parts), "join")
    return separator.join(parts)


def _texts(array: list[Value]) -> Iterable[str]:
    """An empty array among the elements counts as one empty string."""
    for item in array:
        if type(item) is list:
            yield from _texts(item or [""])
        else:
            yield ruby_text(item)


@builtin("unique", "String")
@builtin("unique", "String", block=1)
def unique_characters(text: str, *, block: Block | None = None) -> str:
    return "".join(_distinct(text, block))


@builtin("unique", "Hash")
@builtin("unique", "Hash", block=1)
def unique_entries(table: Hash, *, block: Block | None = None) -> Hash:
    """Maps each array of keys whose values are alike to those values."""
    groups: dict[object, list[tuple[Value, Value]]] = {}
    for key, value in pairs(table):
        groups.setdefault(identity(block(value) if block else value), []).append((key, value))
    return {
        to_key([key for key, _ in group]): _distinct([value for _, value in group], None) for group in groups.values()
    }


@builtin("unique", "Iterable")
@builtin("unique", "Iterable", block=1)
def unique(iterable: Value, *, block: Block | None = None) -> list[Value]:
    return _distinct(elements(iterable), block)


def _distinct(items: Iterable[Value], block: Block | None) -> list[Value]:
    first: dict[object, Value] = {}
    for item in items:
        mark = block(item) if block else item
        if type(mark) is not str:
            check_nested([mark], "unique")
            mark = identity(mark)
        first.setdefault(mark, item)
    return list(first.values())


@builtin("index", "Iterable", block=2)
@builtin("index", "Iterable", block=1)
def index_where(iterable: Value, *, block: Block) -> Value:
    for key, value in _keyed(iterable):
        if truthy(block.call([value] if block.most == 1 else [key, value])):
            return key
    return None


@builtin("index", "String", "Variant[String, Regexp]")
def index_in_text(text: str, wanted: str | Regexp) -> int | None:
    if isinstance(wanted, str):
        at = text.find(wanted)
        return at if at >= 0 else None
    found = wanted.search(text)
    return int(found.start()) if found else None


@builtin("index", "Iterable", "Any")
def index_of(iterable: Value, wanted: Value) -> Value:
    return next((key for key, value in _keyed(iterable) if _same(value, wanted)), None)


def _keyed(iterable: Value) -> Iterable[tuple[Value, Value]]:
    return pairs(iterable) if type(iterable) is dict else enumerate(elements(iterable))


def _same(left: Value, right: Value) -> bool:
    """Ruby's `==`: case matters and 1 is 1.0, as in Python, but true is not 1."""
    if left != right or (type(left) is bool) != (type(right) is bool):
        return False
    if type(left) is list:
        return all(map(_same, left, right))
    return type(left) is not dict or all(_same(value, right[key]) for key, value in left.items())
