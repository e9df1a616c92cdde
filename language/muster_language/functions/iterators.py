"""Built-ins that go through elements in another order, or several at a time."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from sys import maxsize

from muster_language.errors import PuppetError
from muster_language.evaluator.jumps import Break
from muster_language.functions.builtin import builtin
from muster_language.functions.iteration import elements
from muster_language.types.iteration import Iterator, element_type
from muster_language.values import Block, Value
from muster_language.values.sizes import check_elements


@builtin("reverse_each", "Iterable")
@builtin("reverse_each", "Iterable", block=1)
def reverse_each(iterable: Value, *, block: Block | None = None) -> Value:
    def backwards() -> Iterable[Value]:
        forwards = _source(iterable)
        return (forwards if isinstance(forwards, range) else list(forwards))[::-1]

    return _call_for_each(backwards(), block) if block else Iterator(backwards, element_type(iterable))


@builtin("step", "Iterable", "Integer[1]")
@builtin("step", "Iterable", "Integer[1]", block=1)
def step(iterable: Value, stride: int, *, block: Block | None = None) -> Value:
    def striding() -> Iterable[Value]:
        every = _source(iterable)
        if isinstance(every, range) and every and every.step < 0:
            return _downwards(every, stride)
        return every[::stride] if isinstance(every, range | list) else islice(every, 0, None, min(stride, maxsize))

    return _call_for_each(striding(), block) if block else Iterator(striding, element_type(iterable))


def _downwards(numbers: range, stride: int) -> range:
    """Puppet raises the bottom of a range by what is missing from a last whole stride, so it may skip a number."""
    top = numbers[0]
    distance = -numbers.step * stride
    bottom = numbers[-1] + (numbers[-1] - top) % distance
    if bottom > top:
        raise PuppetError(f"step() can't go down {len(numbers)} numbers in strides of {stride}")
    return range(top, bottom - 1, -distance)


def _source(iterable: Value) -> Iterable[Value]:
    return iterable.produce() if type(iterable) is Iterator else elements(iterable)


def _call_for_each(values: Iterable[Value], block: Block) -> Value:
    with suppress(Break):
        for value in values:
            block.call([value])
    return None


@builtin("slice", "Iterable", "Integer[1]")
def slices(iterable: Value, size: int) -> list[list[Value]]:
    return list(_chunks(iterable, size))


@builtin("slice", "Iterable", "Integer[1]", block="any")
def each_slice(iterable: Value, size: int, *, block: Block) -> Value:
    count = block.least if block.least == block.most else size
    if count not in (1, size):
        raise PuppetError(f"slice() needs a lambda with 1 or {size} parameters, and this one has {count}")
    check_elements(count, "slice")
    filler: Value = [] if type(iterable) is dict else None
    with suppress(Break):
        for chunk in _chunks(iterable, size):
            block.call([chunk] if count == 1 else chunk + [filler] * (size - len(chunk)))
    return iterable


def _chunks(iterable: Value, size: int) -> Iterable[list[Value]]:
    source = _source(iterable)
    if isinstance(source, range):
        # Puppet counts a range one short, and makes no slice longer than that count.
        size = min(size, max(len(source) - 1, 1))
    remaining = iter(source)
    while chunk := list(islice(remaining, min(size, maxsize))):
        yield chunk
