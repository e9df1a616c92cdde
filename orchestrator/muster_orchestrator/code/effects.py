"""What the step from one catalog to another means for a rollout: its distinct changes, and how a report shows them."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, Final

import orjson

from muster_model.catalog import CatalogContent, ResourceDocument, ref_of
from muster_model.diff import ResourceChange
from muster_model.likeness import OwnWords
from muster_model.redaction import Secrets
from muster_orchestrator.jobs.proof import Evidence

_NO: Final = (False, "false", "no")


def change_keys(
    before: CatalogContent, after: CatalogContent, changes: Sequence[ResourceChange], own: OwnWords
) -> set[bytes]:
    """A key for each change, which is the same on every node that gets that change.

    The shown changes hide secrets, and so would make two different ones look alike. Hence the keys of raw values.
    """
    raw = (own.set_aside(_raw_change(old, new)) for old, new in _changed_resources(before, after))
    return {*(key_of(own.likeness(change).decode()) for change in changes), *map(key_of, raw)}


def plugins_key(paths: Sequence[str], content: CatalogContent) -> bytes:
    """Facts, providers and functions may do no harm to one kind of node and break another, so each kind is a change."""
    kinds = {each["title"] if each["type"] == "Class" else each["type"] for each in content.resources}
    return key_of([paths, sorted(kinds), content.holds_deferred()])


def key_of(value: Any) -> bytes:
    return hashlib.blake2b(orjson.dumps(value, option=orjson.OPT_SORT_KEYS), digest_size=12).digest()


def evidence_of(before: CatalogContent, after: CatalogContent, unrefreshed: Collection[str]) -> Evidence:
    """`unrefreshed` are the resources whose refresh failed on code that never went live."""
    changed = {ref_of(new): (old, new) for old, new in _changed_resources(before, after)}
    # A report has no secret in a title, and neither may a column that is not sealed.
    secrets = Secrets.of(before, after)
    plain = {ref: pair for ref, pair in changed.items() if not secrets.within(ref)}
    managed = set(map(ref_of, after.resources)) if unrefreshed else set()
    return Evidence(
        must_change=tuple(ref for ref, (old, new) in plain.items() if _rewrites_file(old, _parameters(new), new)),
        must_not_skip=tuple(ref for ref, (_, new) in plain.items() if "schedule" in _parameters(new)),
        must_refresh=tuple(sorted(managed.intersection(unrefreshed).difference(changed))),
    )


def applied_types(content: CatalogContent) -> set[str]:
    """In lower case, without classes and defined types."""
    applied = (each for each in content.resources if each.get("kind") == "compilable_type")
    return {each["type"].lower() for each in applied} - {"stage"}


def _parameters(resource: ResourceDocument) -> dict[str, Any]:
    return resource.get("parameters", {})


def _changed_resources(
    before: CatalogContent, after: CatalogContent
) -> Iterator[tuple[dict[str, Any], ResourceDocument]]:
    """Each resource that is new or has other parameters, with the parameters that it had."""
    old = {ref_of(resource): _parameters(resource) for resource in before.resources}
    for resource in after.resources:
        if old.get(ref_of(resource)) != _parameters(resource):
            yield old.get(ref_of(resource), {}), resource


def _raw_change(old: dict[str, Any], resource: ResourceDocument) -> list[Any]:
    new = _parameters(resource)
    differing = (name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
    edits = {name: _edit(old.get(name), new.get(name)) for name in differing}
    # A node on which the resource is a noop does not try the change for the others.
    return [ref_of(resource), edits, new.get("noop")]


def _edit(old: Any, new: Any) -> list[Any]:
    if not (isinstance(old, str) and isinstance(new, str)):
        return [old, new]
    return [_lines_only_in(old.splitlines(), new.splitlines()), _lines_only_in(new.splitlines(), old.splitlines())]


def _lines_only_in(lines: Iterable[str], others: Iterable[str]) -> list[str]:
    return list((Counter(lines) - Counter(others)).elements())


def _rewrites_file(old: dict[str, Any], new: dict[str, Any], resource: ResourceDocument) -> bool:
    """Whether a node that lacks the change is bound to report one."""
    is_enforced = new.get("noop", False) in _NO and new.get("replace", True) not in _NO
    is_file = resource["type"] == "File" and new.get("ensure", "file") in ("file", "present")
    return is_file and is_enforced and isinstance(new.get("content"), str) and new["content"] != old.get("content")
