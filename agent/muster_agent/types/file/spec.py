"""A file resource's parameters, checked."""

import hashlib
import os
import re
from collections.abc import Sequence

from muster_agent.errors import ResourceError
from muster_agent.machine.sources import check_url
from muster_agent.resource import Resource
from muster_agent.types.file.modes import check_mode
from muster_agent.types.native import strict_flag
from muster_language import Value, flatten
from muster_model.mounts import mounted_path

_ENSURES = ("absent", "present", "file", "directory", "link")
_DIGESTS = ("sha256", "md5", "sha1", "sha224", "sha384", "sha512")
_NOT_DIGESTS = ("none", "mtime", "ctime")
_CHECKSUMS = (*_DIGESTS, "md5lite", "sha1lite", "sha256lite", *_NOT_DIGESTS)


def canonical_path(path: str) -> str:
    return "/" + os.path.normpath(path).lstrip("/") if path.startswith("/") else path


def absolute_path(resource: Resource, name: str = "path", default: str | None = None) -> str:
    path = resource.text(name) or default
    if path is None or not path.startswith("/") or "\0" in path:
        given = f", not {path!r}" if path else ""
        raise ResourceError(f"{name} must be an absolute path{given}")
    return canonical_path(path)


def content_bytes(value: Value) -> bytes:
    if type(value) is list and value:
        value = value[-1]
    if type(value) is str:
        return value.encode(errors="surrogateescape")
    from muster_language import Binary

    if type(value) is not Binary:
        raise ResourceError("content must be a String or a Binary")
    return value.data


class FileSpec:
    """A file resource's parameters. Most resources set few, so the defaults stand on the class."""

    ensure: str | None = None
    content: bytes | None = None
    target: str | None = None
    modes: Sequence[str] = ()
    """Any of these will do. The first is the one that gets set."""
    staging_location: str | None = None
    backup: str | None = None
    recurse = "false"
    depth: int | None = None
    checksum = "sha256"
    checksum_value: str | None = None
    source_permissions = "ignore"
    sourceselect = "first"
    max_files = 0
    follow = False
    force = False
    purge = False
    replace = True
    show_diff = True

    def __init__(self, resource: Resource) -> None:
        given = resource.parameters
        self.resource = resource
        self.path = absolute_path(resource, default=resource.title)
        self.owners = resource.texts("owner")
        self.groups = resource.texts("group")
        self.sources = resource.texts("source")
        for url in self.sources:
            check_url(url)
        # Also where another source is taken, since the file may still hold what came from the mount.
        if any(map(mounted_path, self.sources)):
            resource.sensitive |= {"content"}
        if "content" in given:
            self.content = content_bytes(given["content"])
        if "mode" in given:
            self.modes = [check_mode(mode) for mode in flatten([given["mode"]])]
        self._read_ensure(resource)
        if (self.content is not None) + bool(self.sources) + (self.target is not None) > 1:
            raise ResourceError("only one of content, source and target can be given")
        if not given.keys() <= {"path", "ensure", "content", "source", "owner", "group", "mode", "target"}:
            self._read_options(resource)
            self._read_checksum(resource)

    def _read_ensure(self, resource: Resource) -> None:
        ensure, target = resource.text("ensure"), resource.text("target")
        if ensure == "" or target == "":
            raise ResourceError("ensure and target cannot be empty")
        self.target = None if target == "notlink" else target
        if ensure is None:
            if self.target:
                self.ensure = "link"
            elif self.content is not None:
                self.ensure = "file"
        elif ensure in _ENSURES or ensure == "false":
            self.ensure = "absent" if ensure == "false" else ensure
        else:
            self.ensure, self.target = "link", self.target or ensure

    def _read_options(self, resource: Resource) -> None:
        self.force = resource.flag("force")
        self.purge = resource.flag("purge")
        self.replace = resource.flag("replace", True)
        self.show_diff = resource.flag("show_diff", True)
        self.follow = resource.choice("links", ("manage", "follow"), "manage") == "follow" and self.ensure != "link"
        self.recurse = resource.choice("recurse", ("true", "false", "remote"), "false")
        self.sourceselect = resource.choice("sourceselect", ("first", "all"), "first")
        self.source_permissions = resource.choice(
            "source_permissions", ("ignore", "use", "use_when_creating"), "ignore"
        )
        self.max_files = int(resource.number("max_files", 0))
        if (depth := resource.text("recurselimit")) is not None:
            if not depth.isdecimal():
                raise ResourceError(f"recurselimit must be a whole number, not {depth!r}")
            self.depth = int(depth)
        if self.recurse == "remote" and not self.sources:
            raise ResourceError("recurse => remote needs a source")
        backup = resource.text("backup")
        self.backup = backup and {"false": None, "true": ".puppet-bak"}.get(backup, backup)
        if "staging_location" in resource.parameters:
            self.staging_location = absolute_path(resource, "staging_location")
        strict_flag(resource, "selinux_ignore_defaults")
        for name in ("type", "ctime", "mtime"):
            if name in resource.parameters:
                raise ResourceError(f"{name} can only be read, not set")

    def _read_checksum(self, resource: Resource) -> None:
        self.checksum = resource.choice("checksum", _CHECKSUMS, "sha256")
        if (self.checksum in _NOT_DIGESTS and self.content is not None) or (self.checksum == "none" and self.sources):
            raise ResourceError(f"checksum => {self.checksum} cannot tell whether this content is right")
        value = resource.text("checksum_value")
        if value is not None and self.checksum not in _NOT_DIGESTS:
            size = hashlib.new(self.checksum.removesuffix("lite"), usedforsecurity=False).digest_size
            if not re.fullmatch(f"[0-9a-fA-F]{{{2 * size}}}", value):
                raise ResourceError(f"checksum_value is not a {self.checksum} digest")
            self.checksum_value = value.lower() if self.checksum in _DIGESTS else None
