"""`tree_each`, which walks nested arrays, hashes and objects."""

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Final, TypeAlias

from muster_language.errors import PuppetError
from muster_language.evaluator.jumps import Break
from muster_language.functions.builtin import builtin
from muster_language.types import parse_core_type
from muster_language.types.iteration import Iterator
from muster_language.values import Block, Hash, Value, pairs
from muster_language.values.objects import ObjectValue

_TREE: Final = "Variant[Iterator, Array, Hash, Object]"
_OPTIONS: Final = (
    "Struct[{container_type => Optional[Type], include_root => Optional[Boolean],"
    " include_containers => Optional[Boolean], include_values => Optional[Boolean],"
    " order => Optional[Enum[depth_first, breadth_first]], include_refs => Optional[Boolean]}]?"
)
_Branch: TypeAlias = tuple[list[Value], Value]


@builtin("tree_each", _TREE, _OPTIONS, block=2)
@builtin("tree_each", _TREE, _OPTIONS, block=1)
@builtin("tree_each", _TREE, _OPTIONS)
def tree_each(tree: Value, options: Hash | None = None, *, block: Block | None = None) -> Value:
    walk = _walker(tree, options or {})
    if block is None:
        return Iterator(walk)
    with suppress(Break):
        for path, value in walk():
            block.call([value] if block.most == 1 else [path, value])
    return tree


def _walker(tree: Value, options: Hash) -> Callable[[], Iterable[list[Value]]]:
    any_container = parse_core_type("Variant[Array, Hash, Object]")
    containers = options.get("container_type") or any_container
    with_containers = options.get("include_containers") is not False
    with_root = with_containers and options.get("include_root") is not False
    breadth_first = options.get("order") == "breadth_first"
    if not any_container.accepts(containers):
        raise PuppetError(f"tree_each() can look inside arrays, hashes and objects, but not {containers}")
    if not with_containers and options.get("include_values") is False:
        raise PuppetError("tree_each() must include containers, values or both")

    def holds_others(value: Value) -> bool:
        return type(value) in (list, dict, ObjectValue) and containers.matches(value)

    if not holds_others(tree):
        raise PuppetError(f"tree_each() needs a tree that is itself {containers}")
    # Puppet ignores include_values when it goes breadth first.
    with_values = breadth_first or options.get("include_values") is not False

    def walk() -> Iterable[list[Value]]:
        if with_root:
            yield [[], tree]
        pending = deque(_branches([], tree))
        while pending:
            path, value = pending.popleft()
            is_container = holds_others(value)
            if with_containers if is_container else with_values:
                yield [path, value]
            if is_container and breadth_first:
                pending.extend(_branches(path, value))
            elif is_container:
                pending.extendleft(reversed(_branches(path, value)))

    return walk


def _branches(path: list[Value], container: Value) -> list[_Branch]:
    if type(container) is ObjectValue:
        inherited = container.type.parent.attributes if container.type.parent else {}
        container = {name: value for name, value in container.values.items() if name not in inherited}
    entries = enumerate(container) if type(container) is list else pairs(container)
    return [([*path, key], value) for key, value in entries]
