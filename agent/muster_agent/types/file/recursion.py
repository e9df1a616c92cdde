"""The files below a recursive file resource, each as a resource of its own."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from muster_agent.errors import ResourceError
from muster_agent.machine.sources import file_digest
from muster_agent.machine.trees import walk
from muster_agent.resource import Context, Resource
from muster_agent.types.file.spec import FileSpec
from muster_language import Value

_NOT_INHERITED = ("path", "ensure", "recurse", "recurselimit", "max_files", "target", "source", "checksum_value")


def ignored(spec: FileSpec) -> list[str]:
    return [] if spec.resource.parameters.get("ignore") is False else spec.resource.texts("ignore")


def children(spec: FileSpec, context: Context) -> Iterator[Resource]:
    ignore = ignored(spec)
    found: dict[str, dict[str, Value]] = {}
    if spec.recurse == "true":
        extra = {"ensure": "absent"} if spec.purge else {}
        found = dict.fromkeys(_within_limit(spec, list(walk(spec.path, spec.depth, ignore, spec.follow))), extra)
    if spec.target:
        found |= _linked(spec, spec.target, ignore)
    elif spec.ensure != "absent":
        found |= _served(spec, context, ignore)
    elif not spec.force:
        # The folder stays, and a purge spares what the source has.
        served = _served(spec, context, ignore)
        found = {relative: extra for relative, extra in found.items() if relative not in served}
    inherited = {name: value for name, value in spec.resource.parameters.items() if name not in _NOT_INHERITED}
    # What the catalog manages by name is left to that resource, with all that lies below it.
    spared: set[str] = set()
    for relative in sorted(found):
        path = os.path.join(spec.path, relative)
        if context.find("file", path) is not None or os.path.dirname(path) in spared:
            spared.add(path)
        else:
            if isinstance(url := found[relative].get("source"), str):
                context.sources.expect(url, spec.follow, partial(_is_lacking, spec, path))
            yield Resource("file", path, inherited | found[relative], spec.resource.sensitive)


def _is_lacking(spec: FileSpec, path: str, digest: str) -> bool:
    if not os.path.isfile(path):
        return True
    with suppress(OSError):
        return spec.replace and file_digest(path, follow=True) != digest
    return False


def _within_limit(spec: FileSpec, paths: list[str]) -> list[str]:
    if 0 < spec.max_files < len(paths):
        raise ResourceError(f"the folder holds {len(paths)} entries, and max_files allows {spec.max_files}")
    return paths


def _linked(spec: FileSpec, target: str, ignore: list[str]) -> dict[str, dict[str, Value]]:
    if not os.path.isabs(target) or not os.path.lexists(target):
        raise ResourceError(f"to recurse, the target {target} must be an absolute path that exists")
    found: dict[str, dict[str, Value]] = {}
    for relative in _within_limit(spec, list(walk(target, spec.depth, ignore))):
        path = os.path.join(target, relative)
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        found[relative] = {"ensure": "directory"} if is_folder else {"ensure": "link", "target": path}
    return found


def _served(spec: FileSpec, context: Context, ignore: list[str]) -> dict[str, dict[str, Value]]:
    found: dict[str, dict[str, Value]] = {}
    for url in spec.sources:
        if url.startswith(("http:", "https:")):
            break
        top = context.sources.find(url, spec.follow)
        if top is None:
            continue
        if top.kind != "directory":
            break
        targets = context.sources.below(url, spec.depth, ignore, spec.follow)
        for relative in _within_limit(spec, list(targets)):
            if targets[relative]:
                found.setdefault(relative, {"ensure": "link", "target": targets[relative]})
            else:
                found.setdefault(relative, {"source": f"{url.rstrip('/')}/{relative}"})
        if spec.sourceselect == "first":
            break
    return found
