"""The type of lambdas."""

from collections.abc import Hashable

from muster_language.types.base import ANY, UNDEF, UNIT, Assumed, PType
from muster_language.types.collections import TupleType, split_sizes
from muster_language.types.unions import OptionalType, VariantType
from muster_language.values import Block, Value


class CallableType(PType):
    """`Callable`: lambdas, by their parameters, block and result."""

    __slots__ = ("block", "returns", "takes")
    name = "Callable"

    def __init__(self, takes: TupleType | None = None, block: PType | None = None, returns: PType = ANY) -> None:
        self.takes = takes
        self.block = block
        self.returns = returns

    def matches(self, value: Value) -> bool:
        if type(value) is not Block:
            return False
        if self.takes is None:
            return True
        sizes = self.takes.sizes()
        return bool(value.least <= sizes.low and (value.most is None or sizes.high <= value.most))

    def covers(self, other: PType, assumed: Assumed) -> bool:
        if not isinstance(other, CallableType) or not self.returns.accepts(other.returns, assumed):
            return False
        if self.takes is None:
            return True
        takes_as_much = other.takes is not None and other.takes.accepts(self.takes, assumed)
        return takes_as_much and (other.block or UNDEF).accepts(self.block or UNDEF, assumed)

    def parameterize(self, arguments: list[Value]) -> PType:
        returns: PType = ANY
        if arguments and type(arguments[0]) is list:
            (returns,) = self.expect(arguments[1:], 1, 1, "an array of parameters and a return type", PType)
            arguments = arguments[0]
        block = None
        if arguments and _is_block(arguments[-1]):
            *arguments, block = arguments
        types, size = split_sizes(self, arguments)
        types = self.expect(types, 0, None, "the types of its parameters, and then how many there are", PType)
        return CallableType(TupleType(types or ([UNIT] if size and size.high else []), size), block, returns)

    def key(self) -> Hashable:
        return self.takes, self.block, self.returns

    def parameters(self) -> list[Value]:
        shown: list[Value] = []
        if self.takes is not None:
            shown = [each for each in self.takes.parameters() if each is not UNIT] or [0, 0]
        if self.block:
            shown.append(self.block)
        return shown if self.returns is ANY else [shown, self.returns]

    def generalize(self) -> PType:
        takes = self.takes and TupleType([item.generalize() for item in self.takes.items], self.takes.size)
        return CallableType(takes, self.block and self.block.generalize(), self.returns.generalize())


def _is_block(value: Value) -> bool:
    if isinstance(value, PType):
        value = value.resolved()
    if isinstance(value, VariantType):
        return all(isinstance(member, CallableType) for member in value.members)
    return isinstance(value.inner if isinstance(value, OptionalType) else value, CallableType)
