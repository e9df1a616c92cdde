"""`dig` and `get`, which follow a path into nested data, and read only that path of the facts."""

from collections.abc import Sequence

from muster_language.code.inputs import FactView
from muster_language.errors import PuppetError
from muster_language.functions.builtin import builtin
from muster_language.hiera.keys import parse_key
from muster_language.values import MISSING, Block, Value, to_key


class _DeadEndError(PuppetError):
    """A step that can't be taken, with what `get` tells its lambda about it."""

    def __init__(self, walked: Sequence[Value], culprit: Value, bad_index: bool) -> None:
        from muster_language.types import type_name
        from muster_language.types.text import to_text

        wanted = "an Integer index" if bad_index else "an Array or a Hash"
        super().__init__(f"The path {to_text(list(walked))} needs {wanted} there, not {type_name(culprit)}")
        self.walked = list(walked)
        self.culprit = culprit
        self.bad_index = bad_index

    def as_value(self) -> Value:
        from muster_language.types import type_of
        from muster_language.types.objects import make_error

        detail = "index_type" if self.bad_index else "value_type"
        code = "EXPECTED_INTEGER_INDEX" if self.bad_index else "EXPECTED_COLLECTION"
        details = {"walked_path": self.walked, detail: type_of(self.culprit, "reduced")}
        return make_error(self.message, "SLICE_ERROR", code, details)


@builtin("dig", "Optional[Collection]", "Any*", views=True)
def dig(value: Value, *path: Value) -> Value:
    for at, key in enumerate(path):
        if value is None or key is None:
            return None
        if type(key) is FactView:
            key = key.whole()
        kind = type(value)
        if kind is dict:
            value = value.get(key if type(key) is str else to_key(key))
        elif kind is FactView:
            value = value.entry(key) if type(key) is str else None
            if value is MISSING:
                return None
        elif kind is not list:
            raise _DeadEndError(path[:at], value, bad_index=False)
        elif type(key) is not int:
            raise _DeadEndError(path[: at + 1], key, bad_index=True)
        else:
            value = value[key] if -len(value) <= key < len(value) else None
    return value


@builtin("get", "Any", "String", "Any?", views=True)
@builtin("get", "Any", "String", "Any?", views=True, block=1)
def get(value: Value, path: str, default: Value = None, *, block: Block | None = None) -> Value:
    if value is None:
        return default
    if not path:
        return value
    try:
        segments = parse_key("x." + path).segments
    except PuppetError:
        raise PuppetError(f"The path '{path}' has a misplaced dot or quote") from None
    if type(value) not in (list, dict, FactView):
        raise PuppetError("get() can follow a path only into an Array or a Hash")
    try:
        found = dig(value, *segments)
    except _DeadEndError as dead_end:
        if block is None:
            raise
        return block(dead_end.as_value())
    return default if found is None else found
