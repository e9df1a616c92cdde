"""The changes that a file resource makes on disk."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from muster_agent import backups
from muster_agent.errors import ResourceError
from muster_agent.machine.files import Entry
from muster_agent.machine.sources import Source, file_digest
from muster_agent.resource import Context
from muster_agent.types.file.labels import label_changes
from muster_agent.types.file.modes import resulting_mode
from muster_agent.types.file.spec import FileSpec


class Editor:
    """Makes the changes to one path.

    `modes`, `owners` and `groups` are the spec's, or else the source's where its permissions are to be used.
    """

    def __init__(self, spec: FileSpec, context: Context, origin: os.stat_result | None) -> None:
        self._spec = spec
        self._context = context
        self.modes = spec.modes or ([f"{stat.S_IMODE(origin.st_mode):04o}"] if origin else [])
        self.owners = spec.owners or ([str(origin.st_uid)] if origin else [])
        self.groups = spec.groups or ([str(origin.st_gid)] if origin else [])

    def _owner(self) -> tuple[int | None, int | None]:
        """Up to the first account that does not exist, which is reported once the file is made, as Puppet does."""
        system = self._context.system
        uid = gid = None
        with suppress(ResourceError):
            uid = system.uid(self.owners[0]) if self.owners else None
            gid = system.gid(self.groups[0]) if self.groups else None
        return (uid, gid) if os.geteuid() == 0 else (None, gid)

    def _finish(self) -> None:
        for name in self.owners:
            self._context.system.uid(name)
        for name in self.groups:
            self._context.system.gid(name)
        for change in list(label_changes(self._spec, self._context)):
            change.perform()

    def mode_for(self, current: int, is_folder: bool, exists: bool = True) -> int | None:
        if not self.modes:
            return None
        present = stat.S_IMODE(current)
        wanted = [resulting_mode(mode, present, is_folder) for mode in self.modes]
        return present if present in wanted and exists else wanted[0]

    def write(self, content: Source | None) -> None:
        spec, system = self._spec, self._context.system
        with Entry(spec.path) as entry:
            self._make_way(entry)
            old = system.stat(spec.path, spec.follow)
            uid, gid = self._owner()
            mode = self.mode_for(0o644, False, exists=False)
            if old is not None and stat.S_ISREG(old.st_mode):
                mode = self.mode_for(old.st_mode, False)
                uid = None if is_among(old.st_uid, self.owners, self._context, "user") else uid
                gid = None if is_among(old.st_gid, self.groups, self._context, "group") else gid
                if spec.follow and mode is None:
                    mode = old.st_mode & 0o777
            if content:
                entry.write(content.chunks(), mode, uid, gid, self._check, spec.staging_location)
            else:
                entry.write((), mode, uid, gid)
        self._finish()

    def _check(self, staged: str) -> None:
        spec = self._spec
        if spec.checksum_value and (found := file_digest(staged, spec.checksum)) != spec.checksum_value:
            raise ResourceError(f"the new content has the {spec.checksum} digest {found}, not that of checksum_value")
        if command := spec.resource.text("validate_cmd"):
            command = command.replace(spec.resource.text("validate_replacement") or "%", staged)
            done = self._context.system.run(["/bin/sh", "-c", command], merge_output=True)
            if done.status:
                # A validator tends to quote the line that it dislikes.
                secret = not spec.resource.sensitive.isdisjoint(("content", "source"))
                said = "" if secret or not done.stdout.strip() else f": {done.stdout.strip()[-2000:]}"
                raise ResourceError(f"validate_cmd refused the new content with status {done.status}{said}")

    def make_folder(self) -> None:
        with Entry(self._spec.path) as entry:
            self._make_way(entry)
            entry.remove()
            entry.make_folder(self.mode_for(0o755, True, exists=False), *self._owner())
        self._finish()

    def make_link(self, target: str | None) -> None:
        if target is None:
            raise ResourceError("a link needs a target")
        with Entry(self._spec.path) as entry:
            self._make_way(entry)
            entry.make_link(target)
            entry.set_access(None, *self._owner())
        self._finish()

    def remove(self) -> None:
        spec = self._spec
        if not spec.force and os.path.isdir(spec.path) and (spec.follow or not os.path.islink(spec.path)):
            self._context.log("warning", "the folder is left in place: removing one takes force => true")
            return
        with Entry(spec.path) as entry:
            self._make_way(entry)
            entry.remove()

    def _make_way(self, entry: Entry) -> None:
        """Backs up what is there. A folder is removed; anything else stays until a rename replaces it."""
        found = entry.stat()
        if found is None:
            return
        is_folder = stat.S_ISDIR(found.st_mode)
        leads_to_folder = self._spec.follow and os.path.isdir(self._spec.path)
        if (is_folder or leads_to_folder) and not self._spec.force:
            raise ResourceError("a folder is in the way, and replacing one takes force => true")
        if stat.S_ISBLK(found.st_mode) or stat.S_ISCHR(found.st_mode):
            raise ResourceError("a device is in the way")
        if self._spec.backup:
            self._back_up(self._spec.backup)
        if is_folder:
            entry.remove()

    def _back_up(self, backup: str) -> None:
        if backup.startswith("."):
            backups.copy_beside(self._spec.path, backup)
            return
        bucket = self._context.find("filebucket", backup)
        folder = bucket.text("path") if bucket else None
        vardir, central = self._context.vardir, self._context.bucket
        secret = bool(self._spec.resource.sensitive)
        for path in self._contents():
            with Entry(path) as entry:
                if folder != "false":
                    saved = backups.store(entry, vardir, folder, secret)
                elif central:
                    saved = backups.store_centrally(entry, vardir, central, secret)
                else:
                    saved = backups.store(entry, vardir, secret=secret)
            if saved and not secret:
                self._context.log("info", f"{path} is backed up as {saved.digest}")

    def _contents(self) -> Iterator[str]:
        from muster_agent.machine.trees import walk

        yield self._spec.path
        yield from (os.path.join(self._spec.path, relative) for relative in walk(self._spec.path))

    def set_access(self, uid: int | None = None, gid: int | None = None) -> None:
        """Sets the mode each time, since a change of owner clears the set-id bits."""
        with Entry(self._spec.path, self._spec.follow) as entry:
            found = entry.stat()
            mode = self.mode_for(found.st_mode, stat.S_ISDIR(found.st_mode)) if found else None
            entry.set_access(mode, uid, gid)


def is_among(number: int, names: list[str], context: Context, kind: str) -> bool:
    """Whether an id is that of any of the named users or groups that exist."""
    for name in names:
        try:
            if number == (context.system.uid(name) if kind == "user" else context.system.gid(name)):
                return True
        except ResourceError:
            continue
    return False
