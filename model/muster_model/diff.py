"""How one catalog differs from another, with secrets hidden."""

from collections.abc import Callable, Iterator
from typing import Any, Final, Literal, NamedTuple, NotRequired, TypedDict

import orjson

from muster_model.catalog import CatalogContent, ResourceDocument, hides_diffs, leaves, ref_of
from muster_model.redaction import Secrets, marked_private
from muster_model.sources import links_key
from muster_model.text_diff import unified_diff

MAX_DIFF_BYTES: Final = 200_000
"""A larger file is told by its digest alone."""
_ONE_LINE: Final = 100
ReadBlob = Callable[[str], bytes | None]


class ParameterChange(TypedDict):
    """A parameter or a source's file, with a `diff` of long text or else both values."""

    name: str
    before: NotRequired[Any]
    after: NotRequired[Any]
    diff: NotRequired[str]


class ResourceChange(TypedDict):
    """A resource that is not the same in two catalogs."""

    resource: str
    action: Literal["added", "removed", "changed", "reordered"]
    exported: bool
    parameters: list[ParameterChange]


class _Key(NamedTuple):
    """What makes two catalogs' resources the same one."""

    ref: str
    exported: bool


class _Placed(NamedTuple):
    """A resource with the references of its containers."""

    resource: ResourceDocument
    containers: list[str]


_NOTHING: Final = ResourceDocument(type="", title="", tags=[])


def unsettled(before: CatalogContent, after: CatalogContent) -> tuple[list[ResourceDocument], list[ResourceDocument]]:
    """Each one's resources, less the very objects that both have, with the same containers and sources."""
    old_edges, new_edges = (content.catalog.get("edges", []) for content in (before, after))
    edges = set(map(id, old_edges)).intersection(map(id, new_edges))
    moved = {edge["target"] for edge in (*old_edges, *new_edges) if id(edge) not in edges}
    settled = set(map(id, before.resources)).intersection(map(id, after.resources))
    if settled and moved:
        settled.difference_update(id(each) for each in after.resources if ref_of(each) in moved)
    if settled and before.sources != after.sources:
        settled.difference_update(id(each) for each in after.resources if "source" in each.get("parameters", ()))
    old, new = ([each for each in content.resources if id(each) not in settled] for content in (before, after))
    return old, new


def catalog_changes(
    before: CatalogContent, after: CatalogContent, read_blob: ReadBlob, secrets: Secrets | None = None
) -> list[ResourceChange]:
    """`secrets` are those of both, if the caller has them."""
    secrets = secrets or Secrets.of(before, after)
    old, new = map(_by_reference, (before, after), unsettled(before, after))
    changes = []
    for key in [*new, *(key for key in old if key not in new)]:
        change = ResourceChange(resource=secrets.blank(key.ref), action="changed", exported=key.exported, parameters=[])
        if key not in old:
            change["action"] = "added"
            change["parameters"] += _parameter_changes(_NOTHING, new[key].resource, secrets)
        elif key not in new:
            change["action"] = "removed"
            change["parameters"] += _parameter_changes(old[key].resource, _NOTHING, secrets)
        else:
            was, now = old[key].resource, new[key].resource
            change["parameters"] += _parameter_changes(was, now, secrets)
            change["parameters"] += _placement_changes(old[key], new[key], secrets)
            change["parameters"] += _source_changes(was, now, before, after, secrets, read_blob)
            if not change["parameters"]:
                continue
        changes.append(change)
    return changes or _reordering(_keys(before), _keys(after), secrets)


def _by_reference(content: CatalogContent, resources: list[ResourceDocument]) -> dict[_Key, _Placed]:
    """Those resources of the catalog, and all its exports."""
    containers: dict[str, list[str]] = {}
    found = {}
    for exported, listed in ((False, resources), (True, content.exports)):
        for resource in listed:
            ref = ref_of(resource)
            found[_Key(ref, exported)] = _Placed(resource, containers.setdefault(ref, []))
    for edge in content.catalog.get("edges", ()):
        if edge["target"] in containers:
            containers[edge["target"]].append(edge["source"])
    return found


def _keys(content: CatalogContent) -> list[_Key]:
    lists = (False, content.resources), (True, content.exports)
    return list(dict.fromkeys(_Key(ref_of(each), exported) for exported, listed in lists for each in listed))


def _same(left: Any, right: Any) -> bool:
    # Python's == takes 1, 1.0 and true for one value.
    return orjson.dumps(left, option=orjson.OPT_SORT_KEYS) == orjson.dumps(right, option=orjson.OPT_SORT_KEYS)


def _indented_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS | orjson.OPT_APPEND_NEWLINE).decode()


def _text_change(name: str, before: str, after: str) -> ParameterChange:
    return {"name": name, "diff": unified_diff(before, after, brief=True) or ""}


def _parameter_changes(was: ResourceDocument, now: ResourceDocument, secrets: Secrets) -> Iterator[ParameterChange]:
    old, new = was.get("parameters", {}), now.get("parameters", {})
    was_sensitive, is_sensitive = set(was.get("sensitive_parameters", ())), set(now.get("sensitive_parameters", ()))
    private = marked_private(was) | marked_private(now)
    for name in dict.fromkeys([*new, *old]):
        left, right = old.get(name), new.get(name)
        if _same(left, right) and (name in was_sensitive) == (name in is_sensitive):
            continue
        # Where one side is secret the other is hidden too: it may be the same secret, before it was encrypted.
        if name in private or secrets.hide(left) != left or secrets.hide(right) != right:
            left, right = (None if value is None else secrets.mask for value in (left, right))
            yield {"name": name, "before": left, "after": right}
        elif isinstance(left or "", str) and isinstance(right or "", str) and "\n" in f"{left}{right}":
            yield _text_change(name, left or "", right or "")
        elif isinstance(left, dict | list) and isinstance(right, dict | list) and len(f"{left}{right}") > _ONE_LINE:
            yield _text_change(name, _indented_json(left), _indented_json(right))
        else:
            yield {"name": name, "before": left, "after": right}


def _placement_changes(was: _Placed, now: _Placed, secrets: Secrets) -> Iterator[ParameterChange]:
    old, new = (set(each.resource.get("tags", ())) for each in (was, now))
    if old != new:
        public = secrets.public_tags(old ^ new)
        removed = [tag if tag in public else secrets.mask for tag in sorted(old - new)]
        added = [tag if tag in public else secrets.mask for tag in sorted(new - old)]
        yield {"name": "(tags)", "before": removed, "after": added}
    old, new = set(was.containers), set(now.containers)
    if old != new:
        removed = secrets.hide(sorted(old - new))
        added = secrets.hide(sorted(new - old))
        yield {"name": "(contained by)", "before": removed, "after": added}


def _source_changes(
    was: ResourceDocument,
    now: ResourceDocument,
    before: CatalogContent,
    after: CatalogContent,
    secrets: Secrets,
    read_blob: ReadBlob,
) -> Iterator[ParameterChange]:
    private = any(resource.get("sensitive_parameters") or hides_diffs(resource) for resource in (was, now))
    for url in leaves(now.get("parameters", {}).get("source")):
        if not isinstance(url, str) or url not in before.sources or url not in after.sources:
            continue
        yield from _link_changes(url, before, after, secrets)
        old, new = before.sources[url] or {}, after.sources[url] or {}
        for path in sorted(old.keys() | new.keys()):
            if (path in old, old.get(path)) == (path in new, new.get(path)):
                continue
            name = secrets.blank(f"{url}/{path}" if path else url)
            left, right = (_text(files.get(path), read_blob) for files in (old, new))
            if private or secrets.within(f"{left}\n{right}"):
                # A digest would let a viewer test a guess.
                had, has = (secrets.mask if path in files else None for files in (old, new))
                yield {"name": name, "before": had, "after": has}
            elif left is None or right is None or left == right:
                had, has = ((files[path] or "folder")[:12] if path in files else None for files in (old, new))
                yield {"name": name, "before": had, "after": has}
            else:
                yield _text_change(name, left, right)


def _link_changes(
    url: str, before: CatalogContent, after: CatalogContent, secrets: Secrets
) -> Iterator[ParameterChange]:
    old, new = (content.sources.get(links_key(url)) or {} for content in (before, after))
    for path in sorted({path for path, _ in old.items() ^ new.items()}):
        was, now = (secrets.blank(f"a link to {links[path]}") if path in links else None for links in (old, new))
        yield {"name": secrets.blank(f"{url}/{path}" if path else url), "before": was, "after": now}


def _text(digest: str | None, read_blob: ReadBlob) -> str | None:
    content = read_blob(digest) if digest else b""
    try:
        return None if content is None or b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None


def _reordering(old: list[_Key], new: list[_Key], secrets: Secrets) -> list[ResourceChange]:
    """Unrelated resources are applied in the catalog's order, so a new order is a change. The first move names it."""
    moved = next((now for was, now in zip(old, new, strict=True) if was != now), None)
    if moved is None:
        return []
    return [{"resource": secrets.blank(moved.ref), "action": "reordered", "exported": moved.exported, "parameters": []}]
