"""Which resource types muster's agent can apply without the Puppet library."""

from collections.abc import Iterable
from typing import Final

NATIVE_TYPES: Final = frozenset(
    {
        *("anchor", "concat_file", "concat_fragment", "cron", "exec", "file", "file_line", "filebucket", "group"),
        *("host", "ini_setting", "mount", "notify", "package", "resources", "schedule", "service"),
        *("ssh_authorized_key", "sshkey", "tidy", "user", "yumrepo"),
    }
)
_DEFINING_FOLDERS: Final = ("/lib/muster/types", "/lib/muster/promises")


def types_without_ruby(paths: Iterable[str]) -> set[str]:
    """The native types, and those that a snapshot with these files has as Python types or promise modules."""
    places = (path.rpartition("/") for path in paths)
    return {file.partition(".")[0] for folder, _, file in places if folder.endswith(_DEFINING_FOLDERS)} | NATIVE_TYPES
