"""Checks a hiera.yaml and every data file that its hierarchy could reach, for any node."""

import posixpath
import re
from collections.abc import Callable, Iterator

from muster_language.code.inputs import Inputs
from muster_language.code.tree import Tree
from muster_language.errors import PuppetError
from muster_language.formats.documents import DataFile, value_fault
from muster_language.hiera.backends import READERS
from muster_language.hiera.config import Config, Level
from muster_language.hiera.globs import expand_glob
from muster_language.hiera.interpolation import parse_text
from muster_language.hiera.keys import parse_key
from muster_language.hiera.merge import strategy_for
from muster_language.hiera.options import Options, checked_table
from muster_language.values import MISSING, Value

Reader = Callable[[str, bytes], DataFile]


def levels_of(config: Config) -> tuple[Level, ...]:
    return config.levels + (config.default_levels or ())


def check_level(level: Level) -> None:
    try:
        _check_interpolations([level.datadir, *level.locations, level.options], in_config=True)
    except PuppetError as error:
        raise error.at(level.place) from None


def data_files(inputs: Inputs, tree: Tree, level: Level) -> Iterator[tuple[str, Reader]]:
    """The files of the code that fit a level's paths when each variable stands for any text."""
    reader = READERS.get((level.kind, level.function))
    if reader is None or level.location_kind in (None, "uri"):
        return
    patterns = level.locations[2:] if level.location_kind == "mapped_path" else level.locations
    for pattern in patterns:
        pieces = re.split(r"%\{[^}]*\}", posixpath.join(level.datadir, pattern.removesuffix(level.extension)))
        if level.location_kind != "glob":
            pieces = [re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", piece) for piece in pieces]
        glob = re.sub("\0+", "*", "\0".join(pieces)) + level.extension
        if tree.holds(glob):
            yield from ((path, reader) for path in expand_glob(inputs, glob))


def check_lookup_options(file: DataFile, module: str | None) -> None:
    try:
        table = Options(checked_table(file.data.get("lookup_options", MISSING), module)).table
        for entry in table.values():
            if type(entry) is dict and "%{" not in str(entry):
                strategy_for(entry.get("merge"))
    except PuppetError as error:
        raise error.at(file.place("lookup_options")) from None


def data_warnings(file: DataFile, module: str | None) -> Iterator[PuppetError]:
    """Faults that fail only the lookup of one key, and data that no lookup can reach."""
    if file.is_other:
        yield PuppetError("This file holds no hash of keys and values, so it is passed over", file.source.at_line(1))
    for place in file.repeated_keys:
        yield PuppetError("This key comes twice in one hash, and only this last value counts", place)
    for key, value in file.data.items():
        if module and key != "lookup_options" and not str(key).startswith(f"{module}::"):
            yield PuppetError(f"A module's data is searched only for keys that start with {module}::", file.place(key))
        if fault := value_fault(value):
            yield PuppetError(f"The value of '{key}' {fault}", file.place(key))
        try:
            _check_interpolations(value, in_config=False)
        except PuppetError as error:
            yield error.at(file.place(key))


def _check_interpolations(value: Value, in_config: bool) -> None:
    if type(value) is dict:
        value = [*value, *value.values()]
    if type(value) is list:
        for item in value:
            _check_interpolations(item, in_config)
    elif type(value) is str and "%{" in value:
        for part in parse_text(value):
            if not isinstance(part, str):
                if in_config and part.method:
                    raise PuppetError(f"hiera.yaml may interpolate variables, but can't call {part.method}()")
                if part.method != "literal":
                    parse_key(part.argument)
