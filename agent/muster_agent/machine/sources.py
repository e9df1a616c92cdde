"""Finds what a `source` names: a module's or a mount's file, a file on this machine, or one on the web."""

import errno
import hashlib
import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.machine.deadline import TimelyContents, TimelyMounts
from muster_agent.machine.files import Entry
from muster_agent.machine.read_ahead import ReadAhead
from muster_agent.machine.system import System
from muster_model.contents import ContentReader
from muster_model.errors import FleetError
from muster_model.globs import matches_any
from muster_model.mounts import MountReader, mounted_path
from muster_model.sources import Listing, Listings, is_meant_for_nodes, links_key

if TYPE_CHECKING:
    from muster_agent.machine.mounted import MountedSources

_URL = re.compile(r"(puppet|file|https?)://([^/]*)(.*)|file:(/.*)", re.DOTALL)
_CHUNK = 2**20

Fetch = ContentReader | Callable[[str], bytes]
"""Gives the content that has a digest."""


class Source(NamedTuple):
    kind: str
    """`file`, `directory` or `link`."""
    digest: Callable[[], str] = str
    chunks: Callable[[], Iterator[bytes]] = lambda: iter(())
    target: str = ""
    stat: os.stat_result | None = None


def check_url(url: str) -> None:
    if not url.startswith("/") and not _URL.fullmatch(url):
        raise ResourceError("a source must be an absolute path, or a puppet:, file:, http: or https: URL")


def shown(url: str) -> str:
    """A URL without its password."""
    return re.sub(r"^(\w+://)[^/]*@", r"\1", url)


def of_bytes(content: bytes) -> Source:
    return Source("file", lambda: hashlib.sha256(content).hexdigest(), lambda: iter((content,)))


class _WholeContents:
    """A `ContentReader` for content that is at hand, and so gains nothing from pieces or batches."""

    def __init__(self, fetch: Callable[[str], bytes]) -> None:
        self._fetch = fetch

    def content(self, digest: str) -> Iterator[bytes]:
        yield self._fetch(digest)

    def small_contents(self, digests: Sequence[str]) -> list[bytes | None]:
        return [None] * len(digests)


class Sources:
    """With `fetch`, module files are those of `listings`, fetched by digest. Without, they are read from `modules`."""

    def __init__(
        self,
        modules: Mapping[str, str],
        listings: Listings,
        fetch: Fetch | None,
        mounts: MountReader | None,
        scratch: str,
        system: System | None = None,
    ) -> None:
        self._system = system or System()
        self._modules = modules
        self._listings = {url.rstrip("/"): entries for url, entries in listings.items()}
        reader = _WholeContents(fetch) if callable(fetch) else fetch
        self._fetch = ReadAhead(TimelyContents(reader, self._system)) if reader else None
        self._mounts = mounts
        self._scratch = scratch

    @cached_property
    def _mounted(self) -> "MountedSources":
        from muster_agent.machine.mounted import MountedSources

        if self._mounts is None:
            raise ResourceError("the source is in a mount: give a fileserver.conf with --fileserver-conf")
        return MountedSources(TimelyMounts(self._mounts, self._system))

    def find(self, url: str, follow: bool = True) -> Source | None:
        if url.startswith(("http:", "https:")):
            from muster_agent.machine.downloads import download

            return download(url, self._scratch, self._system)
        if path := mounted_path(url):
            return self._mounted.find(path, follow)
        found = self._find(url, follow)
        if found and found.kind == "link" and url.startswith("puppet:") and not is_meant_for_nodes(found.target):
            return found if self._find(url, follow=True) else None
        return found

    def _find(self, url: str, follow: bool) -> Source | None:
        if url.startswith("puppet:") and self._fetch:
            entries, links, relative = self._listed(url)
            if not follow and (target := links.get(relative)):
                return Source("link", target=target)
            if relative not in entries:
                return None
            digest = entries[relative]
            return Source("directory") if digest is None else _fetched(url, digest, self._fetch)
        path = self._path(url)
        return None if path is None else _local(path, follow)

    def expect(self, url: str, follow: bool, is_lacking: Callable[[str], bool]) -> None:
        """Notes a file that `below` has listed, so that it can come in a batch. `is_lacking` is given its digest."""
        if mounted := mounted_path(url):
            self._mounted.expect(mounted, follow, is_lacking)
        elif url.startswith("puppet:") and self._fetch:
            entries, _, relative = self._listed(url)
            if digest := entries.get(relative):
                self._fetch.expect(url, digest, partial(is_lacking, digest))

    def below(self, url: str, depth: int | None, ignore: Sequence[str], follow: bool) -> dict[str, str]:
        """The relative paths of all that a folder holds, each with its target if it is a served link, or else ""."""
        if mounted := mounted_path(url):
            return self._mounted.below(mounted, depth, ignore, follow)
        if url.startswith("puppet:") and self._fetch:
            return self._below_listed(url, depth, ignore, follow)
        return self._below_local(url, depth, ignore, follow)

    def _below_local(self, url: str, depth: int | None, ignore: Sequence[str], follow: bool) -> dict[str, str]:
        from muster_agent.machine.trees import walk

        top = self._path(url)
        if top is None:
            return {}
        found = dict.fromkeys(walk(top, depth, ignore, follow), "")
        for relative in found:
            path = os.path.join(top, relative)
            if follow and not os.path.exists(path):
                raise _dangling(url, relative)
            if not follow and url.startswith("puppet:") and os.path.islink(path):
                found[relative] = os.readlink(path)
        return found

    def _below_listed(self, url: str, depth: int | None, ignore: Sequence[str], follow: bool) -> dict[str, str]:
        entries, links, top = self._listed(url)
        prefix = top and top + "/"
        behind_links = () if follow else tuple(link + "/" for link in links if link and link.startswith(prefix))
        found = {}
        for entry in {**entries, **links}:
            if not entry or not entry.startswith(prefix) or entry.startswith(behind_links):
                continue
            relative = entry[len(prefix) :]
            parts = relative.split("/")
            is_too_deep = depth is not None and len(parts) > depth
            if is_too_deep or any(part in ("", ".", "..") or matches_any(ignore, part) for part in parts):
                continue
            if follow and entry not in entries:
                raise _dangling(url, relative)
            found[relative] = "" if follow else links.get(entry) or ""
        return found

    def _listed(self, url: str) -> tuple[Listing, Listing, str]:
        """The digests and the links of the catalog's source that holds a URL, and the URL's path below it."""
        url = top = url.rstrip("/")
        while top not in self._listings:
            if "/" not in top:
                raise ResourceError(f"the catalog has no digest for {url}, so it cannot be fetched")
            top = top.rpartition("/")[0]
        return self._listings[top] or {}, self._listings.get(links_key(top)) or {}, url[len(top) + 1 :]

    def _path(self, url: str) -> str | None:
        found = _URL.fullmatch(url)
        if found is None:
            return url.rstrip("/") or "/"
        if found[1] != "puppet":
            return (found[3] or found[4] or "").rstrip("/") or "/"
        parts = [part for part in found[3].split("/") if part]
        if len(parts) < 2 or parts[0] != "modules" or ".." in parts:
            raise ResourceError(f"{url} is not of the form puppet:///modules/MODULE/PATH")
        module = self._modules.get(parts[1])
        return None if module is None else os.path.join(module, "files", *parts[2:])


def _fetched(url: str, digest: str, fetch: ReadAhead) -> Source:
    def chunks() -> Iterator[bytes]:
        found = hashlib.sha256()
        try:
            for chunk in fetch.content(url, digest, digest):
                found.update(chunk)
                yield chunk
        except FleetError as error:
            raise ResourceError(f"cannot fetch the source: {error}") from None
        if found.hexdigest() != digest:
            raise ResourceError("the content that was fetched does not have the digest that the catalog gives")

    return Source("file", lambda: digest, chunks)


def _dangling(url: str, relative: str) -> ResourceError:
    return ResourceError(f"the link {relative} in the source {url} leads nowhere, so it can't be followed")


def _local(path: str, follow: bool) -> Source | None:
    try:
        found = os.stat(path, follow_symlinks=follow)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            return None
        raise
    if stat.S_ISDIR(found.st_mode):
        return Source("directory", stat=found)
    if stat.S_ISLNK(found.st_mode):
        return Source("link", target=os.readlink(path), stat=found)
    if not stat.S_ISREG(found.st_mode):
        raise ResourceError(f"the source {path} is not a file, a folder or a link")

    def chunks() -> Iterator[bytes]:
        with Entry(path, follow=True) as entry, entry.open() as file:
            while chunk := file.read(_CHUNK):
                yield chunk

    return Source("file", lambda: file_digest(path, follow=True), chunks, stat=found)


def file_digest(path: str, algorithm: str = "sha256", follow: bool = False) -> str:
    digest = hashlib.new(algorithm, usedforsecurity=False)
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | (0 if follow else os.O_NOFOLLOW))
    try:
        while chunk := os.read(descriptor, 2**16):
            digest.update(chunk)
    finally:
        os.close(descriptor)
    return digest.hexdigest()
