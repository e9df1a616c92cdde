"""Changes files so that a crash leaves the old or the new, and a link that someone else planted redirects nothing."""

import errno
import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import BinaryIO, Self

from muster_agent.errors import ResourceError

_HANDLE = os.O_PATH | os.O_NOFOLLOW | os.O_CLOEXEC
_MOST_LINKS = 40
_LABEL = "security.selinux"
_CANNOT_REPLACE = (errno.EBUSY, errno.EROFS, errno.ENOENT, errno.EACCES, errno.EPERM)
"""What a mount point gives, or a file in /proc, in /sys, or in a folder that is closed to us."""
STAGING_PREFIX = ".muster-"


class Entry:
    """A name in a folder that is held open, so that nothing can be swapped between a check and a change.

    A link on the way is followed only if it belongs to root, to us, or to the owner of what it leads to. With `follow`,
    that goes for a link at the end of the path too.
    """

    def __init__(self, path: str, follow: bool = False) -> None:
        self.path = path
        self.folder = os.open("/", _HANDLE)
        try:
            absolute = path if path.startswith("/") else os.path.join(os.getcwd(), path)
            self.name = self._walk(absolute, follow)
        except BaseException as error:
            os.close(self.folder)
            if isinstance(error, OSError):
                error.filename = os.path.dirname(path)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        os.close(self.folder)
        if isinstance(error, OSError) and not str(error.filename).startswith("/"):
            error.filename = self.path

    def _walk(self, path: str, follow: bool) -> str:
        # A number among the steps stands for the end of a link's target, which that user must own.
        steps: list[str | int] = [*reversed(_parts(path))]
        links = 0
        while steps:
            step = steps.pop()
            if isinstance(step, int):
                self._check_owner(step, os.fstat(self.folder))
                continue
            last = not any(isinstance(later, str) for later in steps)
            if last and not follow:
                return step
            try:
                handle = os.open(step, _HANDLE, dir_fd=self.folder)
            except FileNotFoundError:
                if not last:
                    raise
                for owner in steps:
                    self._check_owner(int(owner), os.fstat(self.folder))
                return step
            try:
                found = os.fstat(handle)
                if stat.S_ISLNK(found.st_mode):
                    links += 1
                    if links > _MOST_LINKS:
                        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                    target = os.readlink("", dir_fd=handle)
                    if found.st_uid not in (0, os.geteuid()):
                        steps.append(found.st_uid)
                    steps += reversed(_parts(target))
                    if target.startswith("/"):
                        root = os.open("/", _HANDLE)
                        os.close(self.folder)
                        self.folder = root
                elif last:
                    for owner in steps:
                        self._check_owner(int(owner), found)
                    return step
                elif stat.S_ISDIR(found.st_mode):
                    self.folder, handle = handle, self.folder
                else:
                    raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
            finally:
                os.close(handle)
        return "."

    def _check_owner(self, link_owner: int, target: os.stat_result) -> None:
        if target.st_uid != link_owner:
            raise ResourceError(
                f"{self.path} is reached through a link of user {link_owner}, who does not own what it leads to"
            )

    def stat(self) -> os.stat_result | None:
        try:
            return os.stat(self.name, dir_fd=self.folder, follow_symlinks=False)
        except FileNotFoundError:
            return None

    def open(self) -> BinaryIO:
        """Opens a plain file for reading."""
        descriptor = os.open(self.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, dir_fd=self.folder)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise ResourceError(f"{self.path} is not a plain file")
        return open(descriptor, "rb", buffering=0)

    def write(
        self,
        chunks: Iterable[bytes],
        mode: int | None = None,
        uid: int | None = None,
        gid: int | None = None,
        before_commit: Callable[[str], None] | None = None,
        staging_folder: str | None = None,
    ) -> None:
        """Stages the content, by default beside the file, and renames it into place.

        `before_commit` gets the staged file's path.
        """
        old = self.stat()
        if old is not None and not stat.S_ISREG(old.st_mode):
            old = None
        with self._neighbour_in(staging_folder) as place, self._staging(place.folder) as staged:
            with open(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=place.folder), "wb") as file:
                for chunk in chunks:
                    file.write(chunk)
                file.flush()
                if old is not None:
                    self._inherit(file.fileno(), old)
                if uid is not None or gid is not None:
                    os.fchown(file.fileno(), -1 if uid is None else uid, -1 if gid is None else gid)
                if mode is None and old is not None:
                    same_owner = uid in (None, old.st_uid) and gid in (None, old.st_gid)
                    mode = old.st_mode & (0o7777 if same_owner else 0o1777)
                os.fchmod(file.fileno(), 0o644 if mode is None else mode)
                os.fsync(file.fileno())
            if before_commit:
                before_commit(os.path.join(os.path.dirname(place.path), staged))

    def _neighbour_in(self, folder: str | None) -> AbstractContextManager["Entry"]:
        return nullcontext(self) if folder is None else Entry(os.path.join(folder, self.name))

    def edit(self, content: bytes, new_mode: int | None = None) -> None:
        """Changes the content alone: by a rename where that gives the same result, and otherwise in place."""
        old = self.stat()
        if old is None:
            self.write([content], new_mode)
        elif old.st_nlink > 1 or not stat.S_ISREG(old.st_mode):
            self._overwrite(content)
        else:
            try:
                self.write([content], uid=old.st_uid, gid=old.st_gid)
            except OSError as error:
                if error.errno not in _CANNOT_REPLACE:
                    raise
                self._overwrite(content)

    def _overwrite(self, content: bytes) -> None:
        flags = os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
        with open(os.open(self.name, flags, dir_fd=self.folder), "wb") as file:
            found = os.fstat(file.fileno())
            if not stat.S_ISREG(found.st_mode):
                raise ResourceError(f"{self.path} is not a plain file")
            self._refuse_planted_link(found)
            # Cutting comes last, so that a full disk does not leave the file empty.
            file.write(content)
            file.flush()
            if os.fstat(file.fileno()).st_size > len(content):
                file.truncate()

    def _refuse_planted_link(self, found: os.stat_result) -> None:
        if stat.S_ISREG(found.st_mode) and found.st_nlink > 1 and os.fstat(self.folder).st_mode & stat.S_IWOTH:
            raise ResourceError(f"{self.path} has other hard links, and anyone may have put it in its folder")

    def _inherit(self, descriptor: int, old: os.stat_result) -> None:
        """Carries over the owner, and the ACL, security label and user attributes. Capabilities were the old code's."""
        with suppress(PermissionError):
            os.fchown(descriptor, old.st_uid, old.st_gid)
        with suppress(OSError, ResourceError), self.open() as source:
            for name in os.listxattr(source.fileno()):
                if name.startswith(("user.", "system.posix_acl", _LABEL)):
                    os.setxattr(descriptor, name, os.getxattr(source.fileno(), name))

    @contextmanager
    def _staging(self, folder: int) -> Iterator[str]:
        """Yields a free name in `folder`, then moves what was made under it into place."""
        # The name is always the same, so that what a killed run left is cleared by the next.
        staged = STAGING_PREFIX + hashlib.sha256(os.fsencode(self.name)).hexdigest()[:16]
        try:
            os.unlink(staged, dir_fd=folder)
        except FileNotFoundError:
            pass
        except (IsADirectoryError, PermissionError):
            staged += os.urandom(8).hex()
        try:
            yield staged
            os.rename(staged, self.name, src_dir_fd=folder, dst_dir_fd=self.folder)
        except BaseException:
            with suppress(OSError):
                os.unlink(staged, dir_fd=folder)
            raise

    def make_link(self, target: str) -> None:
        with self._staging(self.folder) as staged:
            os.symlink(target, staged, dir_fd=self.folder)

    def make_folder(self, mode: int | None = None, uid: int | None = None, gid: int | None = None) -> None:
        os.mkdir(self.name, 0o755 if mode is None else mode & 0o700, dir_fd=self.folder)
        self.set_access(mode, uid, gid)

    def set_access(self, mode: int | None = None, uid: int | None = None, gid: int | None = None) -> None:
        """Sets what is given. A link itself is changed, never its target, and has no mode."""
        handle = os.open(self.name, _HANDLE, dir_fd=self.folder)
        try:
            found = os.fstat(handle)
            self._refuse_planted_link(found)
            if uid is not None or gid is not None:
                owner = (-1 if uid is None else uid, -1 if gid is None else gid)
                os.chown(self.name, *owner, dir_fd=self.folder, follow_symlinks=False)
            if mode is not None and not stat.S_ISLNK(found.st_mode):
                self._set_mode(handle, found, mode)
        finally:
            os.close(handle)

    def _set_mode(self, handle: int, found: os.stat_result, mode: int) -> None:
        try:
            os.chmod(f"/proc/self/fd/{handle}", mode)
        except FileNotFoundError:
            # Without /proc, as in a bare chroot, the thing has to be opened, which is harmless only for these two.
            if not (stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode)):
                raise ResourceError(f"the mode of {self.path} cannot be set safely without /proc") from None
            descriptor = os.open(self.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=self.folder)
            try:
                os.fchmod(descriptor, mode)
            finally:
                os.close(descriptor)

    def label(self) -> str | None:
        """The SELinux label, if there is one."""
        try:
            return os.getxattr(self._by_handle(), _LABEL, follow_symlinks=False).rstrip(b"\0").decode()
        except OSError:
            return None

    def set_label(self, label: str) -> None:
        os.setxattr(self._by_handle(), _LABEL, label.encode() + b"\0", follow_symlinks=False)

    def _by_handle(self) -> str:
        """A path through the open folder, for calls that take no `dir_fd`."""
        return f"/proc/self/fd/{self.folder}/{self.name}"

    def remove(self) -> None:
        """Removes whatever is there, a whole folder too, following no link inside it."""
        found = self.stat()
        if found is not None and stat.S_ISDIR(found.st_mode):
            import shutil

            shutil.rmtree(self.name, dir_fd=self.folder)
        elif found is not None:
            os.unlink(self.name, dir_fd=self.folder)


def _parts(path: str) -> list[str]:
    return [part for part in path.split("/") if part not in ("", ".")]


def read(path: str) -> bytes | None:
    try:
        with Entry(path, follow=True) as entry, entry.open() as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
