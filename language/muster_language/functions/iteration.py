"""Built-ins that run a lambda over the elements of something iterable."""

from collections.abc import Iterable
from contextlib import suppress

from muster_language.evaluator.jumps import Break
from muster_language.functions.builtin import builtin
from muster_language.types.iteration import iterate
from muster_language.values import MISSING, Block, Hash, Value, from_key, to_key, truthy


def elements(iterable: Value) -> Iterable[Value]:
    """A hash's elements are its `[key, value]` pairs."""
    found: Iterable[Value] = iterable if type(iterable) is list else iterate(iterable)
    return found


def servings(iterable: Value, block: Block) -> Iterable[list[Value]]:
    """The arguments of each call: a key or an index and a value if the lambda can take two, else one element."""
    if block.most is not None and block.most < 2:
        return ([element] for element in elements(iterable))
    if type(iterable) is dict:
        return [[from_key(key), value] for key, value in iterable.items()]
    return map(list, enumerate(elements(iterable)))


def _verdicts(iterable: Value, block: Block) -> Iterable[tuple[Value, Value]]:
    """Each element, with the lambda's result for it."""
    whole = type(iterable) is dict and (block.most is None or block.most > 1)
    for arguments in servings(iterable, block):
        yield arguments.copy() if whole else arguments[-1], block.call(arguments)


@builtin("each", "Iterable", block=2)
@builtin("each", "Iterable", block=1)
def each(iterable: Value, *, block: Block) -> Value:
    call = block.call
    with suppress(Break):
        for arguments in servings(iterable, block):
            call(arguments)
    return iterable


@builtin("map", "Iterable", block=2)
@builtin("map", "Iterable", block=1)
def map_elements(iterable: Value, *, block: Block) -> list[Value]:
    call = block.call
    results = []
    with suppress(Break):
        for arguments in servings(iterable, block):
            results.append(call(arguments))
    return results


@builtin("filter", "Hash", block=2)
@builtin("filter", "Hash", block=1)
def filter_hash(table: Hash, *, block: Block) -> Hash:
    """As in Puppet, `break()` does not stop here, but in the iteration around this one."""
    calls = zip(table.items(), servings(table, block), strict=True)
    return {key: value for (key, value), arguments in calls if truthy(block.call(arguments))}


@builtin("filter", "Iterable", block=2)
@builtin("filter", "Iterable", block=1)
def filter_elements(iterable: Value, *, block: Block) -> list[Value]:
    call = block.call
    kept = []
    with suppress(Break):
        for arguments in servings(iterable, block):
            element = arguments[-1]
            if truthy(call(arguments)):
                kept.append(element)
    return kept


@builtin("reduce", "Iterable", "Any?", block=2)
def reduce(iterable: Value, memo: Value = MISSING, *, block: Block) -> Value:
    remaining = iter(elements(iterable))
    if memo is MISSING:
        memo = next(remaining, None)
    call = block.call
    with suppress(Break):
        for element in remaining:
            memo = call([memo, element])
    return memo


@builtin("all", "Iterable", block=2)
@builtin("all", "Iterable", block=1)
def all_elements(iterable: Value, *, block: Block) -> bool:
    return all(truthy(block.call(arguments)) for arguments in servings(iterable, block))


@builtin("any", "Iterable", block=2)
@builtin("any", "Iterable", block=1)
def any_element(iterable: Value, *, block: Block) -> bool:
    return any(truthy(block.call(arguments)) for arguments in servings(iterable, block))


@builtin("group_by", "Collection", block=1)
@builtin("group_by", "Collection", block=2)
def group_by(collection: Value, *, block: Block) -> Hash:
    groups: Hash = {}
    for element, group in _verdicts(collection, _preferring_one(block)):
        groups.setdefault(to_key(group), []).append(element)
    return groups


@builtin("partition", "Collection", block=1)
@builtin("partition", "Collection", block=2)
def partition(collection: Value, *, block: Block) -> list[list[Value]]:
    parts: list[list[Value]] = [[], []]
    for element, verdict in _verdicts(collection, _preferring_one(block)):
        parts[0 if truthy(verdict) else 1].append(element)
    return parts


def _preferring_one(block: Block) -> Block:
    return Block(block.call, 1, 1, 1) if block.least < 2 else block


@builtin("with", "Any*", block="any")
def with_arguments(*arguments: Value, block: Block) -> Value:
    return block(*arguments)


@builtin("then", "Any", block=1)
def then(value: Value, *, block: Block) -> Value:
    return None if value is None else block.call([value])


@builtin("lest", "Any", block=0)
def lest(value: Value, *, block: Block) -> Value:
    return block.call([]) if value is None else value
