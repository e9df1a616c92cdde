"""`new` for arrays and hashes."""

from typing import Final

from muster_language.errors import PuppetError
from muster_language.types.conversions.forms import form
from muster_language.types.inference import type_name
from muster_language.types.iteration import is_iterable, iterate
from muster_language.types.text import inspect
from muster_language.values import Hash, Value, make_hash, to_key
from muster_language.values.binary import Binary


def _array(source: Value, wrap: bool = False) -> list[Value]:
    if wrap and type(source) is not list:
        return [source]
    return list(source.data if type(source) is Binary else iterate(source))


def _hash(source: Value) -> Hash:
    if type(source) is dict:
        return source
    if not is_iterable(source):
        raise PuppetError(f"A value of type {type_name(source)} can't be converted to Hash")
    items = list(iterate(source))
    if len(items) % 2:
        raise PuppetError(f"A Hash needs a value for each key, but this {type_name(source)} has {len(items)} items")
    return make_hash(zip(items[::2], items[1::2], strict=True))


def _tree(entries: list[Value], manner: str | None = None) -> Hash:
    """Builds a hash from the paths and values that `tree_each` gives."""
    if manner is None:
        return make_hash(entries)
    root: Hash = {}
    for path, value in entries:
        if path:
            _set_at_path(root, path, _indexed(value) if manner == "hash_tree" else value)
        elif type(value) in (list, dict):
            root |= _copied(dict(enumerate(value)) if type(value) is list else value)
        else:
            raise PuppetError(f"The root of a tree must be a Hash or an Array, not {type_name(value)}")
    return root


def _set_at_path(branch: Value, path: list[Value], value: Value) -> None:
    for depth, step in enumerate(path, 1):
        key = to_key(step)
        if type(branch) is list and type(key) is int and -len(branch) <= key <= len(branch):
            if key == len(branch):
                branch.append(None)
        elif type(branch) is dict:
            branch.setdefault(key, {})
        else:
            raise PuppetError(f"The path {inspect(path)} leads to no place in the tree")
        if depth == len(path):
            branch[key] = _copied(value)
        branch = branch[key]


def _copied(value: Value) -> Value:
    """Later entries change a branch in place, and the caller's values must stay as they are."""
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    return list(map(_copied, value)) if type(value) is list else value


def _indexed(value: Value) -> Value:
    return dict(enumerate(map(_indexed, value))) if type(value) is list else value


_ARRAYS: Final = [form(_array, "Variant[Binary, Iterable]", "Boolean[false]?"), form(_array, "Any", "Boolean[true]")]
_HASHES: Final = [
    form(_tree, "Array[Tuple[Array, Any], 1]", "Enum[tree, hash_tree]?"),
    form(make_hash, "Array[Tuple[Any, Any], 1]"),
    form(_hash, "Any"),
]
FORMS: Final = {"Array": _ARRAYS, "Tuple": _ARRAYS, "Hash": _HASHES, "Struct": _HASHES}
