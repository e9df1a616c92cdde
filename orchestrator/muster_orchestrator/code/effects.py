"""What the step from one catalog to another means for a rollout: its distinct changes, and how a report shows them."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Final

import orjson

from muster_model.catalog import CatalogContent, ResourceDocument, leaves, ref_of
from muster_model.diff import ResourceChange, unsettled
from muster_model.likeness import OwnWords
from muster_model.redaction import Secrets
from muster_orchestrator.jobs.proof import Evidence

Parameters = dict[str, Any]
_SOURCES: Final = "(sources)"
_NO: Final = (False, "false", "no")


def change_keys(
    before: CatalogContent, after: CatalogContent, changes: Sequence[ResourceChange], own: OwnWords
) -> set[bytes]:
    """A key for each change, which is the same on every node that gets that change.

    The shown changes hide secrets, and so would make two different ones look alike. Hence the keys of raw values. Those
    also differ where the resource is a noop, or refreshes other resources, since such a node tries something else.
    """
    notified = _notified(after)
    raw = (
        own.set_aside([ref, _edits(old, new), new.get("noop"), sorted(notified.get(ref, ()))])
        for ref, (old, new) in _changed_resources(before, after).items()
    )
    return {*(key_of(own.likeness(change).decode()) for change in changes), *map(key_of, raw)}


def plugins_key(paths: Sequence[str], content: CatalogContent) -> bytes:
    """Facts, providers and functions may do no harm to one kind of node and break another, so each kind is a change."""
    kinds = {each["title"] if each["type"] == "Class" else each["type"] for each in content.resources}
    return key_of([paths, sorted(kinds), content.holds_deferred()])


def key_of(value: Any) -> bytes:
    return hashlib.blake2b(orjson.dumps(value, option=orjson.OPT_SORT_KEYS), digest_size=12).digest()


def evidence_of(
    before: CatalogContent, after: CatalogContent, secrets: Secrets, unrefreshed: Collection[str]
) -> Evidence:
    """`unrefreshed` are the resources whose refresh failed on code that never went live."""
    changed = _changed_resources(before, after)
    # A report has no secret in a title, and neither may a column that is not sealed.
    plain = {ref: pair for ref, pair in changed.items() if not secrets.within(ref)}
    managed = set(map(ref_of, after.resources)) if unrefreshed else set()
    return Evidence(
        must_change=tuple(ref for ref, (old, new) in plain.items() if ref.startswith("File[") and _rewrites(old, new)),
        must_not_skip=tuple(ref for ref, (_, new) in plain.items() if "schedule" in new),
        must_refresh=tuple(sorted(managed.intersection(unrefreshed).difference(changed))),
    )


def applied_types(content: CatalogContent) -> set[str]:
    """In lower case, without classes and defined types."""
    applied = {each["type"] for each in content.resources if each.get("kind") == "compilable_type"}
    return set(map(str.lower, applied)) - {"stage"}


def _desired_states(content: CatalogContent, resources: list[ResourceDocument]) -> dict[str, Parameters]:
    """Each resource's parameters, with the digests of what its sources hold."""
    states = {}
    for resource in resources:
        parameters = resource.get("parameters", {})
        urls = (url for url in leaves(parameters.get("source")) if isinstance(url, str))
        listings = [content.sources[url] for url in urls if content.sources.get(url)]
        states[ref_of(resource)] = {**parameters, _SOURCES: listings} if listings else parameters
    return states


def _changed_resources(before: CatalogContent, after: CatalogContent) -> dict[str, tuple[Parameters, Parameters]]:
    """Each resource that is new or is to be otherwise, with its old and new parameters."""
    old, new = map(_desired_states, (before, after), unsettled(before, after))
    return {ref: (old.get(ref, {}), state) for ref, state in new.items() if old.get(ref) != state}


def _notified(content: CatalogContent) -> dict[str, set[str]]:
    """The resources that each one refreshes directly."""
    notified: dict[str, set[str]] = {}
    for resource in content.resources:
        parameters = resource.get("parameters", {})
        if "notify" not in parameters and "subscribe" not in parameters:
            continue
        for target in leaves(parameters.get("notify")):
            notified.setdefault(ref_of(resource), set()).add(str(target))
        for source in leaves(parameters.get("subscribe")):
            notified.setdefault(str(source), set()).add(ref_of(resource))
    return notified


def _edits(old: Parameters, new: Parameters) -> dict[str, list[Any]]:
    differing = (name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
    return {name: _edit(old.get(name), new.get(name)) for name in differing}


def _edit(old: Any, new: Any) -> list[Any]:
    if not (isinstance(old, str) and isinstance(new, str)):
        return [old, new]
    return [_lines_only_in(old.splitlines(), new.splitlines()), _lines_only_in(new.splitlines(), old.splitlines())]


def _lines_only_in(lines: Iterable[str], others: Iterable[str]) -> list[str]:
    return list((Counter(lines) - Counter(others)).elements())


def _rewrites(old: Parameters, new: Parameters) -> bool:
    """Whether a node that lacks this change of a file is bound to report one."""
    is_enforced = new.get("noop", False) in _NO and new.get("replace", True) not in _NO
    is_file = new.get("ensure", "file") in ("file", "present") and not new.get("recurse")
    if isinstance(new.get("content"), str):
        return is_file and is_enforced and new["content"] != old.get("content")
    # Of several sources, only the first that exists counts.
    had, has = old.get(_SOURCES), new.get(_SOURCES)
    return is_file and is_enforced and had is not None and has is not None and had[0] != has[0]
