"""A file that is put together from fragments, as the concat module declares them."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.machine.sources import shown
from muster_agent.resource import Context, Name, Resource
from muster_agent.types.file.edits import LABEL_PARTS
from muster_agent.types.file.spec import absolute_path, content_bytes
from muster_agent.types.file.type import File
from muster_agent.types.markers import Marker
from muster_language.deferred import holds_deferred
from muster_language.values import Sensitive, Value, flatten
from muster_model.mounts import mounted_path

_FORMATS = ("plain", "yaml", "json", "json-array", "json-pretty", "json-array-pretty")
_FOR_THE_FILE = ("owner", "group", "mode", "replace", "backup", "validate_cmd", "show_diff", *LABEL_PARTS)


class ConcatSpec(NamedTuple):
    resource: Resource
    path: str
    ensure: str
    numeric: bool
    ensure_newline: bool
    format: str
    force: bool


class ConcatFragment(Marker[Resource]):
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
    name_parameter = "path"
    generates = "inside"
    resolves_early = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._fragments: dict[object, list[Resource]] | None = None

    def parse(self, resource: Resource) -> ConcatSpec:
        return ConcatSpec(
            resource,
            absolute_path(resource, default=resource.title),
            resource.choice("ensure", ("present", "absent"), "present"),
            resource.choice("order", ("alpha", "numeric"), "numeric") == "numeric",
            resource.flag("ensure_newline"),
            resource.choice("format", _FORMATS, "plain"),
            resource.flag("force"),
        )

    def relations(self, spec: ConcatSpec) -> Iterator[tuple[str, Name]]:
        yield "before", ("file", spec.path)

    def generate(self, spec: ConcatSpec) -> Iterator[Resource]:
        files = self.context.type_named("file")
        assert isinstance(files, File)
        files.assemblers[spec.path] = partial(self._assemble, spec)
        given = {name: value for name, value in spec.resource.parameters.items() if name in _FOR_THE_FILE}
        yield Resource("file", spec.path, given | {"ensure": "absent" if spec.ensure == "absent" else "file"})

    def _fragments_of(self, spec: ConcatSpec) -> list[Resource]:
        if self._fragments is None:
            self._fragments = {}
            for fragment in self.context.declared("concat_fragment"):
                for key in (fragment.text("target"), fragment.labels):
                    if key:
                        self._fragments.setdefault(key, []).append(fragment)
        keys = (spec.path, spec.resource.text("path"), spec.resource.title, spec.resource.labels)
        return list(dict.fromkeys(fragment for key in keys for fragment in self._fragments.get(key, ())))

    def _assemble(self, spec: ConcatSpec) -> tuple[bytes, bool]:
        fragments = sorted(self._fragments_of(spec), key=partial(_rank, spec.numeric))
        contents = [self._content(fragment) for fragment in fragments]
        parts = [part + b"\n" * (spec.ensure_newline and not part.endswith(b"\n")) for part, _ in contents]
        secret = any(secret for _, secret in contents)
        if spec.format == "plain":
            return b"".join(parts), secret
        from muster_agent.types.concat_formats import combine

        return combine(dict(zip((each.ref for each in fragments), parts, strict=True)), spec.format, spec.force), secret

    def _content(self, fragment: Resource) -> tuple[bytes, bool]:
        """With lazy Deferred values, a fragment's own turn may be still to come."""
        value: Value = fragment.parameters.get("content", fragment.parameters.get("source"))
        secret = bool(fragment.sensitive)
        if holds_deferred(value):
            value = self.context.resolve(value)
        while type(value) is Sensitive:
            value, secret = value.value, True
        if "content" in fragment.parameters:
            return content_bytes(value), secret
        urls = [str(url) for url in flatten([value])]
        for url in urls:
            if (content := self.context.source(url)) is not None:
                return content, secret or any(map(mounted_path, urls))
        raise ResourceError(f"{fragment.ref}: there is no file at the source {', or at '.join(map(shown, urls))}")


def _rank(numeric: bool, fragment: Resource) -> tuple[tuple[int, int, str], ...]:
    parts = (fragment.text("order") or "10", fragment.text("name") or fragment.title)
    return tuple((0, int(part), "") if numeric and part.isdecimal() else (1, 0, part) for part in parts)
