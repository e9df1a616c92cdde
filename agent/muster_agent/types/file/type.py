"""Files, folders and links: what is there, and what has to change."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.machine.sources import Source, file_digest, of_bytes, shown
from muster_agent.resource import Change, Context, Name, Resource
from muster_agent.types.file.edits import Editor, is_among
from muster_agent.types.file.labels import LABEL_PARAMETERS, label_changes
from muster_agent.types.file.spec import FileSpec, canonical_path
from muster_agent.types.native import NativeType, names

_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "link", stat.S_IFIFO: "fifo"}
_LARGEST_DIFFED = 2**20


class Assembly(NamedTuple):
    """What another type has put together for a file."""

    ensure: str
    content: bytes | None
    """None leaves the content unmanaged."""
    sensitive: bool


class FileState(NamedTuple):
    """What is at a path, and what should be."""

    found: os.stat_result | None
    kind: str
    ensure: str | None
    """This and the rest are what is wanted, now that the source is known."""
    target: str | None
    content: Source | None


class File(NativeType[FileSpec, FileState]):
    """A file, a folder or a link."""

    name_parameter = "path"
    parameters = LABEL_PARAMETERS + names(
        """backup checksum checksum_value content ctime ensure force group ignore links max_files mode mtime owner
        provider purge recurse recurselimit replace show_diff source source_permissions sourceselect staging_location
        target type validate_cmd validate_replacement"""
    )

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.assemblers: dict[str, Callable[[], Assembly]] = {}
        """By path, what gives a file's content at its turn."""

    def parse(self, resource: Resource) -> FileSpec:
        spec = FileSpec(resource)
        bucket = spec.backup
        if bucket and bucket != "puppet" and bucket[0] != "." and not self.context.find("filebucket", bucket):
            raise ResourceError(f"backup names the filebucket {bucket}, which is not in the catalog")
        return spec

    def identity(self, resource: Resource, spec: FileSpec) -> str:
        return spec.path

    def canonical(self, name: str) -> str:
        return canonical_path(name)

    def relations(self, spec: FileSpec) -> Iterator[tuple[str, Name]]:
        folder = spec.path
        while folder != "/":
            folder = folder.rpartition("/")[0] or "/"
            if self.context.find("file", folder):
                yield "require", ("file", folder)
                break
        if spec.target:
            yield "require", ("file", spec.target)
        for type_name, accounts in (("user", spec.owners), ("group", spec.groups)):
            if accounts and not accounts[0].isdecimal():
                yield "require", (type_name, accounts[0])

    def expand(self, spec: FileSpec) -> Iterable[Resource]:
        if spec.recurse == "false":
            return ()
        from muster_agent.types.file.recursion import children

        return children(spec, self.context)

    def instance(self, name: str) -> Resource:
        state = self.observe(FileSpec(Resource("file", name, {})))
        parameters: dict[str, object] = {"ensure": state.kind}
        if found := state.found:
            parameters |= {"owner": found.st_uid, "group": found.st_gid, "mode": f"{stat.S_IMODE(found.st_mode):04o}"}
        if state.kind == "link":
            parameters["target"] = os.readlink(name)
        return Resource("file", name, parameters)

    def watched(self, spec: FileSpec) -> Iterator[str]:
        yield spec.path
        if spec.recurse != "false":
            yield spec.path.rstrip("/") + "/"
            for child in self.expand(spec):
                yield f"{child.title}/" if os.path.isdir(child.title) else child.title

    def observe(self, spec: FileSpec) -> FileState:
        found = self.system.stat(spec.path, spec.follow)
        kind = "absent" if found is None else _KINDS.get(stat.S_IFMT(found.st_mode), "special file")
        ensure, target, content = spec.ensure, spec.target, None
        if spec.path in self.assemblers and ensure != "absent":
            assembly = self.assemblers[spec.path]()
            if assembly.sensitive:
                spec.resource.sensitive |= {"content"}
            if ensure is None or assembly.ensure == "absent":
                ensure = assembly.ensure
            if assembly.content is not None:
                content = of_bytes(assembly.content)
        elif spec.content is not None:
            content = of_bytes(spec.content)
        elif spec.sources:
            if kind == "file" and ensure != "absent" and self._is_current(spec):
                return FileState(found, kind, "file", None, None)
            content = self._source(spec)
            if ensure != "absent":
                ensure, target = content.kind, content.target or None
        elif target and spec.recurse != "false":
            # As in Puppet, this makes a folder of links whatever `ensure` says.
            ensure, target = "directory", None
        return FileState(found, kind, ensure, target, content)

    def _is_current(self, spec: FileSpec) -> bool:
        """Whether the file can be passed without a look at its source, which may be a long download."""
        if spec.checksum_value:
            return file_digest(spec.path, spec.checksum, spec.follow) == spec.checksum_value
        return not spec.replace and spec.sources[0].startswith(("http:", "https:"))

    def _source(self, spec: FileSpec) -> Source:
        for url in spec.sources:
            if (source := self.context.sources.find(url, spec.follow)) is not None:
                return source
        raise ResourceError(f"there is nothing at the source {', or at '.join(map(shown, spec.sources))}")

    def fingerprint(self, spec: FileSpec, state: FileState) -> str:
        if state.content is None or spec.content is not None or spec.checksum_value:
            return ""
        return state.content.digest() or state.content.target or state.content.kind

    def content_checksum(self, spec: FileSpec, state: FileState) -> str:
        is_compared = spec.replace and not spec.checksum_value and spec.checksum not in ("mtime", "ctime")
        if state.content is None or state.ensure not in ("file", "present") or not is_compared:
            return ""
        return f"{{sha256}}{state.content.digest()}"

    def plan(self, spec: FileSpec, state: FileState) -> Iterator[Change]:
        found, kind, ensure, target, content = state
        use = spec.source_permissions == "use" or (spec.source_permissions == "use_when_creating" and found is None)
        editor = Editor(spec, self.context, content.stat if content and use else None)
        if ensure not in (None, kind) and (found is None or (spec.replace and ensure != "present")):
            yield self._ensure_change(spec, state, editor)
            return
        if found is None:
            return
        if kind == "file" and ensure in ("file", "present") and content and spec.replace:
            if self._differs(spec, found, content):
                old, new = file_digest(spec.path, follow=spec.follow), content.digest()
                write = partial(editor.write, content)
                yield Change("content", f"{{sha256}}{old}", f"{{sha256}}{new}", write, self._diff_sides(spec, state))
        elif target and spec.replace and ensure != "absent":
            current = os.readlink(spec.path) if kind == "link" else None
            if current != target:
                yield Change("target", current, target, partial(editor.make_link, target))
        yield from self._access_changes(spec, found, editor)

    def _ensure_change(self, spec: FileSpec, state: FileState, editor: Editor) -> Change:
        if state.ensure in ("file", "present"):
            return Change(
                "ensure", state.kind, "file", partial(editor.write, state.content), self._diff_sides(spec, state)
            )
        if state.ensure == "link":
            return Change("ensure", state.kind, f"a link to {state.target}", partial(editor.make_link, state.target))
        perform = editor.remove if state.ensure == "absent" else editor.make_folder
        return Change("ensure", state.kind, state.ensure, perform)

    @staticmethod
    def _differs(spec: FileSpec, found: os.stat_result, content: Source) -> bool:
        if spec.checksum in ("mtime", "ctime") and content.stat:
            return int(getattr(found, "st_" + spec.checksum)) < int(getattr(content.stat, "st_" + spec.checksum))
        if spec.checksum_value and spec.sources:
            return True
        return file_digest(spec.path, follow=spec.follow) != content.digest()

    def _diff_sides(self, spec: FileSpec, state: FileState) -> Callable[[], tuple[bytes, bytes]] | None:
        content = state.content

        def sides() -> tuple[bytes, bytes]:
            new = b""
            for chunk in content.chunks() if content else ():
                new += chunk
                if len(new) > _LARGEST_DIFFED:
                    break
            size = state.found.st_size if state.found and state.kind == "file" else 0
            if max(size, len(new)) > _LARGEST_DIFFED:
                raise ResourceError("the file is larger than 1 MiB")
            old = self.system.read(spec.path) if size else None
            return old or b"", new

        return sides if content and spec.show_diff else None

    def _access_changes(self, spec: FileSpec, found: os.stat_result, editor: Editor) -> Iterator[Change]:
        system = self.system
        if editor.owners and not is_among(found.st_uid, editor.owners, self.context, "user"):
            owner = editor.owners[0]
            if os.geteuid() == 0:
                yield Change("owner", found.st_uid, owner, lambda: editor.set_access(uid=system.uid(owner)))
            else:
                self.context.log("warning", "only root can change the owner, so it is left as it is")
        if editor.groups and not is_among(found.st_gid, editor.groups, self.context, "group"):
            group = editor.groups[0]
            yield Change("group", found.st_gid, group, lambda: editor.set_access(gid=system.gid(group)))
        if editor.modes and not stat.S_ISLNK(found.st_mode):
            current = stat.S_IMODE(found.st_mode)
            wanted = editor.mode_for(current, stat.S_ISDIR(found.st_mode))
            if wanted != current:
                yield Change("mode", f"{current:04o}", f"{wanted:04o}", editor.set_access)
        if system.selinux:
            yield from label_changes(spec, self.context)
