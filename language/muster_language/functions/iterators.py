"""Built-ins that go through elements in another order, or several at a time."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Final

from muster_language.errors import PuppetError
from muster_language.evaluator.jumps import Break
from muster_language.functions.builtin import builtin
from muster_language.functions.iteration import elements
from muster_language.iteration import Iterator, element_type
from muster_language.values import Block, Value

MAX_PADDING: Final = 1_000_000


@builtin("reverse_each", "Iterable")
@builtin("reverse_each", "Iterable", block=1)
def reverse_each(iterable: Value, *, block: Block | None = None) -> Value:
    def backwards() -> Iterable[Value]:
        forwards = elements(iterable)
        return reversed(forwards if isinstance(forwards, range) else list(forwards))

    return _serve(backwards(), block) if block else Iterator(backwards, element_type(iterable))


@builtin("step", "Iterable", "Integer[1]")
@builtin("step", "Iterable", "Integer[1]", block=1)
def step(iterable: Value, stride: int, *, block: Block | None = None) -> Value:
    def striding() -> Iterable[Value]:
        every = elements(iterable)
        return every[::stride] if isinstance(every, range | list) else islice(every, 0, None, stride)

    return _serve(striding(), block) if block else Iterator(striding, element_type(iterable))


def _serve(values: Iterable[Value], block: Block) -> Value:
    with suppress(Break):
        for value in values:
            block.call([value])
    return None


@builtin("slice", "Iterable", "Integer[1]")
def slices(iterable: Value, size: int) -> list[list[Value]]:
    return list(_runs(iterable, size))


@builtin("slice", "Iterable", "Integer[1]", block="any")
def each_slice(iterable: Value, size: int, *, block: Block) -> Value:
    count = block.least if block.least == block.most else size
    if count not in (1, size):
        raise PuppetError(f"slice() needs a lambda with 1 or {size} parameters, and this one has {count}")
    if count > MAX_PADDING:
        raise PuppetError(f"slice() can't give a lambda more than {MAX_PADDING:,} arguments")
    filler: Value = [] if type(iterable) is dict else None
    with suppress(Break):
        for run in _runs(iterable, size):
            block.call([run] if count == 1 else run + [filler] * (size - len(run)))
    return iterable


def _runs(iterable: Value, size: int) -> Iterable[list[Value]]:
    remaining = iter(elements(iterable))
    while run := list(islice(remaining, size)):
        yield run
