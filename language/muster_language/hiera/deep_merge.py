"""The deep merge, with the results of Ruby's deep_merge library, surprising ones included."""

from dataclasses import dataclass

from muster_language.errors import PuppetError
from muster_language.values import Hash, Value, identity, truthy
from muster_language.values.regexp import Regexp


def unique(values: list[Value]) -> list[Value]:
    seen: dict[object, Value] = {}
    for value in values:
        seen.setdefault(value if type(value) is str else identity(value), value)
    return list(seen.values())


def _copy(value: Value) -> Value:
    if type(value) is dict:
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if type(value) is list else value


@dataclass(frozen=True)
class DeepMerge:
    """A recursive merge of hashes and arrays, with its options."""

    knockout_prefix: str | None = None
    sort_merged_arrays: bool = False
    merge_hash_arrays: bool = False
    overwrite_arrays: bool = False
    """Only version 3 of hiera.yaml, and the strategy `unconstrained_deep`, can set this and the next."""
    preserve_unmergeables: bool = False

    def merge(self, high: Value, low: Value) -> Value:
        """Neither argument is changed."""
        if self.knockout_prefix == "":
            raise PuppetError("The knockout_prefix of a deep merge can't be empty")
        return self._merge(_copy(high), _copy(low))

    def _merge(self, high: Value, low: Value) -> Value:
        if high is None:
            return low
        if not truthy(low) and not self.preserve_unmergeables:
            return high
        if type(high) is dict:
            if type(low) is dict:
                return self._merge_hashes(list(high.items()), low)
            if not high or self.preserve_unmergeables:
                return low
            # Ruby takes the hash at its first entry, and then merges the other entries with themselves.
            return self._merge_hashes(list(high.items())[1:], high)
        if type(high) is list:
            return high if self.overwrite_arrays else self._merge_array(high, low)
        if self.preserve_unmergeables:
            return low
        return "" if self._knocked_out(high) is not None else high

    def _merge_hashes(self, entries: list[tuple[Value, Value]], low: Hash) -> Hash:
        for key, value in entries:
            below = low.get(key)
            if not truthy(below):
                # A value with nothing below it is merged with its own shallow copy, which sorts and knocks out.
                below = value.copy() if type(value) in (dict, list) else value
            low[key] = self._merge(value, below)
        return low

    def _merge_array(self, high: list[Value], low: Value) -> Value:
        if self.knockout_prefix is not None and self.knockout_prefix in high:
            if type(low) is list:
                low.clear()
            high[:] = [item for item in high if item != self.knockout_prefix]
        if type(low) is not list:
            return low if self.preserve_unmergeables else [item for item in high if self._knocked_out(item) is None]
        if self.knockout_prefix is not None:
            self._knock_out(high, low)
        if self.merge_hash_arrays and all(type(item) is dict for item in high + low):
            merged = [self._merge(high[n] if n < len(high) else {}, item) for n, item in enumerate(low)]
            merged += high[len(low) :]
        else:
            merged = unique(low + high)
        return _sorted(merged) if self.sort_merged_arrays else merged

    def _knock_out(self, high: list[Value], low: list[Value]) -> None:
        if high is not low:
            targets = {item: target for item in high if (target := self._knocked_out(item)) is not None}
            gone = {*targets, *targets.values()}
            low[:] = [item for item in low if type(item) is not str or item not in gone]
            high[:] = [item for item in high if type(item) is not str or item not in targets]
            return
        # Ruby removes entries from this one array while it steps through it, and so loses their neighbours too.
        read = kept = 0
        while read < len(high):
            item = high[read]
            target = self._knocked_out(item)
            if target is None:
                high[kept] = item
                kept += 1
            else:
                high[:] = [each for each in high if each not in (item, target)]
            read += 1
        del high[kept:]

    def _knocked_out(self, item: Value) -> str | None:
        """The text that an item names for removal, if it does. The prefix is a pattern, tried on each line."""
        if self.knockout_prefix is None or type(item) is not str:
            return None
        target = Regexp("^" + self.knockout_prefix).substitute(item, "", True)
        return None if target == item else target


def _sorted(values: list[Value]) -> list[Value]:
    if len(unique(values)) < 2:
        return values
    try:
        if not any(type(value) is bool for value in values):
            return sorted(values)
    except TypeError:
        pass
    raise PuppetError("sort_merged_arrays met an array whose entries can't be compared with each other")
