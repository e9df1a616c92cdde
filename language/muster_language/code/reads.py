"""The names of all that a compile read, and how to read them again."""

from collections.abc import Mapping
from typing import Any, Final, NamedTuple

from muster_language.code.tree import Tree
from muster_language.values import MISSING

FactPath = tuple[str, ...]
"""Keys down through nested hashes. The empty path is every fact."""

NAMES: Final = "(the names)"
"""At the end of a path: the keys of that hash, without their values."""
ODD_NAMES: Final = "(the names that are not words)"
"""The same, for only the keys that a template would know under another spelling."""

FileRead = tuple[str, str]
"""A kind and a path. The kinds: `file` (content or absence), `listing`, `folder` (whether there is one), `holders`
(for `FOLDER/*/FILE`, which folders have that file), `links` (those in a folder, with their targets) and `root` (where
the snapshot lies on disk)."""


class ReadSet(NamedTuple):
    """A catalog holds while each of these reads gives the same answer.

    Every compile also depends on its `Settings`, and on all of its `Node` but the facts: name, extensions and
    classification.
    """

    facts: frozenset[FactPath]
    """Read whole: the value at the path, or its absence."""
    fact_hashes: frozenset[FactPath]
    """Only found to be hashes; their entries count where `facts` names them."""
    files: frozenset[FileRead]
    exports: frozenset[str]
    """Type names given to `Inventory.exported`."""
    queries: frozenset[str]
    """Queries given to `Inventory.query`."""
    uncacheable: tuple[str, ...]
    """The reads that cannot be replayed, in words."""


def fact_at(facts: Mapping[str, Any], path: FactPath) -> Any:
    """The value at a path, or MISSING."""
    value: Any = facts
    for key in path:
        if type(value) is not dict and value is not facts:
            return MISSING
        if key in (NAMES, ODD_NAMES):
            return [name for name in value if key == NAMES or not (type(name) is str and name.isidentifier())]
        value = value.get(key, MISSING)
    return value


def holders(tree: Tree, pattern: str) -> list[str]:
    """For `modules/*/lib/a.rb`, the names of the folders in `modules` that have `lib/a.rb`."""
    folder, _, file = pattern.partition("/*/")
    inner = file[:-1].rpartition("/")[0]  # A folder's name ends in a slash, as in a listing.
    name = file.removeprefix(inner + "/")
    prefix = "" if folder == "." else folder + "/"
    listing = tree.listing
    return [each[:-1] for each in listing(folder) or () if name in (listing(prefix + each + inner) or ())]


def replay(tree: Tree, read: FileRead) -> str:
    """The answer that a tree gives to a file read, as text to compare or digest."""
    kind, path = read
    if kind == "file":
        return tree.digest(path) or ""
    if kind == "folder":
        return str(tree.is_folder(path))
    if kind == "listing":
        return repr(tree.listing(path))
    if kind == "links":
        return repr(tree.links(path))
    if kind == "holders":
        return repr(holders(tree, path))
    return tree.root
