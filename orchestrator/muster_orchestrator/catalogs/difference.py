"""Says how one catalog differs from another, with secrets hidden."""

import difflib
from collections.abc import Callable, Iterator
from typing import Any, Final

import orjson

from muster_model.sources import links_key
from muster_orchestrator.catalogs.content import Content
from muster_orchestrator.catalogs.secrets import HIDDEN, Secrets

MAX_DIFF_BYTES: Final = 200_000
MAX_DIFF_LINES: Final = 5000
ONE_LINE: Final = 100
ReadBlob = Callable[[str], bytes | None]
Resource = dict[str, Any]


def catalog_changes(before: Content, after: Content, read_blob: ReadBlob) -> list[dict[str, Any]]:
    """Each change has `resource`, `action` (added, removed, changed, reordered), `exported` and `parameters`."""
    secrets = Secrets(
        before.secrets + after.secrets, before.resources + before.exports + after.resources + after.exports
    )
    old, new = _by_reference(before), _by_reference(after)
    changes = []
    for key in [*new, *(key for key in old if key not in new)]:
        action = "added" if key not in old else "removed" if key not in new else "changed"
        was, now = old.get(key, {}), new.get(key, {})
        parameters = list(_parameter_changes(was, now, secrets))
        if action == "changed":
            parameters += _source_changes(was, now, before, after, secrets, read_blob)
        if action != "changed" or parameters:
            reference, exported = key
            changes.append(
                {"resource": secrets.blank(reference), "action": action, "exported": exported, "parameters": parameters}
            )
    return changes or _reordering(list(old), list(new), secrets)


def _by_reference(content: Content) -> dict[tuple[str, bool], Resource]:
    containers: dict[str, list[str]] = {}
    for edge in content.catalog.get("edges", ()):
        containers.setdefault(edge["target"], []).append(edge["source"])
    found = {}
    for exported, resources in ((False, content.resources), (True, content.exports)):
        for resource in resources:
            reference = f"{resource['type']}[{resource['title']}]"
            found[reference, exported] = {**resource, "containers": containers.get(reference, [])}
    return found


def _same(left: Any, right: Any) -> bool:
    # Python's == takes 1, 1.0 and true for one value.
    return orjson.dumps(left, option=orjson.OPT_SORT_KEYS) == orjson.dumps(right, option=orjson.OPT_SORT_KEYS)


def _spread(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS | orjson.OPT_APPEND_NEWLINE).decode()


def _hides_diffs(resource: Resource) -> bool:
    return resource.get("parameters", {}).get("show_diff") in (False, "false", "no")


def _parameter_changes(was: Resource, now: Resource, secrets: Secrets) -> Iterator[dict[str, Any]]:
    old, new = was.get("parameters", {}), now.get("parameters", {})
    marked = set(was.get("sensitive_parameters", ())), set(now.get("sensitive_parameters", ()))
    quiet = {"content"} if _hides_diffs(was) or _hides_diffs(now) else set()
    for name in dict.fromkeys([*new, *old]):
        left, right = old.get(name), new.get(name)
        if _same(left, right) and (name in marked[0]) == (name in marked[1]):
            continue
        # Where one side is secret the other is hidden too: it may be the same secret, before it was encrypted.
        if name in marked[0] | marked[1] | quiet or secrets.hide(left) != left or secrets.hide(right) != right:
            left, right = (None if value is None else HIDDEN for value in (left, right))
            yield {"name": name, "before": left, "after": right}
        elif isinstance(left or "", str) and isinstance(right or "", str) and "\n" in f"{left}{right}":
            yield {"name": name, "diff": text_diff(left or "", right or "")}
        elif isinstance(left, dict | list) and isinstance(right, dict | list) and len(f"{left}{right}") > ONE_LINE:
            yield {"name": name, "diff": text_diff(_spread(left), _spread(right))}
        else:
            yield {"name": name, "before": left, "after": right}
    if was and now:
        for name, key in (("(tags)", "tags"), ("(contained by)", "containers")):
            tags = set(was.get(key, ())), set(now.get(key, ()))
            if tags[0] != tags[1]:
                gone, come = sorted(tags[0] - tags[1]), sorted(tags[1] - tags[0])
                yield {"name": name, "before": secrets.hide(gone), "after": secrets.hide(come)}


def _source_changes(
    was: Resource, now: Resource, before: Content, after: Content, secrets: Secrets, read_blob: ReadBlob
) -> Iterator[dict[str, Any]]:
    source = now.get("parameters", {}).get("source")
    private = any(resource.get("sensitive_parameters") or _hides_diffs(resource) for resource in (was, now))
    for url in source if isinstance(source, list) else [source]:
        if not isinstance(url, str) or url not in before.sources or url not in after.sources:
            continue
        yield from _link_changes(url, before, after, secrets)
        old, new = before.sources[url] or {}, after.sources[url] or {}
        for path in sorted(old.keys() | new.keys()):
            if (path in old, old.get(path)) == (path in new, new.get(path)):
                continue
            name = secrets.blank(f"{url}/{path}" if path else url)
            left, right = (_text(files.get(path), read_blob) for files in (old, new))
            if private or left is None or right is None or left == right or secrets.within(left + right):
                sides = ((files[path] or "folder")[:12] if path in files else None for files in (old, new))
                yield {"name": name, **dict(zip(("before", "after"), sides, strict=True))}
            else:
                yield {"name": name, "diff": text_diff(left, right)}


def _link_changes(url: str, before: Content, after: Content, secrets: Secrets) -> Iterator[dict[str, Any]]:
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


def text_diff(before: str, after: str) -> str:
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    if max(len(before), len(after)) > MAX_DIFF_BYTES or max(len(old), len(new)) > MAX_DIFF_LINES:
        return f"(too large to compare: {len(old)} lines before, {len(new)} after)\n"
    lines = list(difflib.unified_diff(old, new, n=2))[2:]
    return "".join(line if line.endswith("\n") else f"{line}\n\\ no newline at the end\n" for line in lines)


def _reordering(old: list[tuple[str, bool]], new: list[tuple[str, bool]], secrets: Secrets) -> list[dict[str, Any]]:
    """Unrelated resources are applied in the catalog's order, so a new order is a change. The first move names it."""
    moved = next((now for was, now in zip(old, new, strict=True) if was != now), None)
    if moved is None:
        return []
    return [{"resource": secrets.blank(moved[0]), "action": "reordered", "exported": moved[1], "parameters": []}]
