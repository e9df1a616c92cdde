"""The concat_file and concat_fragment types."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.machine.sources import shown
from muster_agent.resource import Name, Resource
from muster_agent.types.file.labels import LABEL_PARAMETERS
from muster_agent.types.file.spec import absolute_path, content_bytes
from muster_agent.types.file.type import Assembly, File
from muster_agent.types.markers import Marker
from muster_agent.types.native import names
from muster_language import Sensitive, Value, flatten, holds_deferred
from muster_model.mounts import mounted_path

_FORMATS = ("plain", "yaml", "json", "json-array", "json-pretty", "json-array-pretty")
_FOR_THE_FILE = ("owner", "group", "mode", "replace", "backup", "validate_cmd", "show_diff", *LABEL_PARAMETERS)
# The releases of concat in which each behaviour began.
_ENDS_EVERY_FRAGMENT = (6, 2, 0)
_EMPTIES_THE_FILE = (6, 3, 0)
_TAKES_SEVERAL_TAGS = (10, 0, 0)


class ConcatSpec(NamedTuple):
    """A concat_file resource's parameters."""

    resource: Resource
    path: str
    ensure: str
    numeric: bool
    ensure_newline: bool
    format: str
    force: bool
    create_empty_file: bool


class ConcatFragment(Marker[Resource]):
    """A part of a file. The file's own resource does the work."""

    parameters = ("content", "order", "source", "target")

    def parse(self, resource: Resource) -> Resource:
        given = resource.parameters
        if ("content" in given) == ("source" in given):
            raise ResourceError("a fragment needs either content or a source")
        if "content" in given:
            content_bytes(given["content"])
        if not resource.text("target") and not resource.labels:
            raise ResourceError("a fragment needs a target or a tag")
        if not set(resource.text("order") or "").isdisjoint("/:\n"):
            raise ResourceError("order cannot hold a slash, a colon or a line break")
        return resource


class ConcatFile(Marker[ConcatSpec]):
    """Generates a file resource, whose content is put together at that resource's turn."""

    name_parameter = "path"
    parameters = (*_FOR_THE_FILE, *names("create_empty_file ensure ensure_newline force format order"))
    generates = "inside"
    resolves_early = True

    def parse(self, resource: Resource) -> ConcatSpec:
        return ConcatSpec(
            resource,
            absolute_path(resource, default=resource.title),
            resource.choice("ensure", ("present", "absent"), "present"),
            resource.choice("order", ("alpha", "numeric"), "numeric") == "numeric",
            resource.flag("ensure_newline"),
            resource.choice("format", _FORMATS, "plain"),
            resource.flag("force"),
            resource.flag("create_empty_file", True),
        )

    def relations(self, spec: ConcatSpec) -> Iterator[tuple[str, Name]]:
        yield "before", ("file", spec.path)

    def generate(self, spec: ConcatSpec) -> Iterator[Resource]:
        files = self.context.type_named("file")
        assert isinstance(files, File)
        files.assemblers[spec.path] = partial(self._assemble, spec)
        given = {name: value for name, value in spec.resource.parameters.items() if name in _FOR_THE_FILE}
        yield Resource("file", spec.path, given | {"ensure": "absent" if spec.ensure == "absent" else "file"})

    @cached_property
    def _fragments(self) -> dict[object, list[Resource]]:
        """By their target, and by the tuple of their tags."""
        index: dict[object, list[Resource]] = {}
        for fragment in self.context.declared("concat_fragment"):
            for key in filter(None, (fragment.text("target"), fragment.labels)):
                index.setdefault(key, []).append(fragment)
        return index

    def _fragments_of(self, spec: ConcatSpec) -> list[Resource]:
        tags = spec.resource.labels
        keys: list[object] = [spec.path, spec.resource.text("path"), spec.resource.title, tags]
        if self.release >= _TAKES_SEVERAL_TAGS:
            keys += [(tag,) for tag in tags]
        found = dict.fromkeys(fragment for key in keys for fragment in self._fragments.get(key, ()))
        return sorted(found, key=partial(_rank, spec.numeric))

    def _assemble(self, spec: ConcatSpec) -> Assembly:
        parts, sensitive = {}, False
        for fragment in self._fragments_of(spec):
            part, is_sensitive = self._content(fragment)
            sensitive |= is_sensitive
            parts[fragment.ref] = part + b"\n" if spec.ensure_newline and self._lacks_newline(part) else part
        if spec.format == "plain":
            content = b"".join(parts.values())
        else:
            from muster_agent.types.concat.formats import combine

            content = combine(parts, spec.format, spec.force)
        if content or (spec.create_empty_file and self.release >= _EMPTIES_THE_FILE):
            return Assembly("file", content, sensitive)
        return Assembly("file" if spec.create_empty_file else "absent", None, sensitive)

    def _lacks_newline(self, part: bytes) -> bool:
        if self.release < _ENDS_EVERY_FRAGMENT and b"\n\n" in part:
            return False
        return not part.endswith(b"\n")

    def _content(self, fragment: Resource) -> tuple[bytes, bool]:
        """With lazy Deferred values, a fragment's own turn may be still to come."""
        value: Value = fragment.parameters.get("content", fragment.parameters.get("source"))
        sensitive = bool(fragment.sensitive)
        if holds_deferred(value):
            value = self.context.resolve(value)
        while type(value) is Sensitive:
            value, sensitive = value.value, True
        if "content" in fragment.parameters:
            return content_bytes(value), sensitive
        urls = [str(url) for url in flatten([value])]
        for url in urls:
            if (content := self.context.source(url)) is not None:
                return content, sensitive or any(map(mounted_path, urls))
        raise ResourceError(f"{fragment.ref}: there is no file at the source {', or at '.join(map(shown, urls))}")


def _rank(numeric: bool, fragment: Resource) -> tuple[tuple[int, int, str], ...]:
    order = fragment.text("order")
    parts = ("10" if order is None else order, fragment.text("name") or fragment.title)
    return tuple((0, int(part), "") if numeric and part.isdecimal() else (1, 0, part) for part in parts)
