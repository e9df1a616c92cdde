"""What names a backup in the central filebucket."""

import hashlib
import re
from typing import Final

import msgspec

MAX_BACKUP_BYTES: Final = 64 * 2**20
MAX_PATH_LENGTH: Final = 4096
ALGORITHMS: Final = {"md5": 32, "sha224": 56, "sha256": 64, "sha384": 96, "sha512": 128}
"""The values of Puppet's `digest_algorithm`, each with the length of its checksums."""


class BackupName(msgspec.Struct, frozen=True):
    """A file's content by its checksum, and where the file was. Making a malformed one raises `ValueError`."""

    algorithm: str
    checksum: str
    path: str = ""
    """Empty, it stands for the content at any path."""
    secret: bool = False
    """Whether the content holds a secret, so that no listing may show its checksum."""

    def __post_init__(self) -> None:
        if self.algorithm not in ALGORITHMS:
            raise ValueError(f"A filebucket's checksums are {', '.join(ALGORITHMS)}, not {self.algorithm[:40]!r}")
        if len(self.checksum) != ALGORITHMS[self.algorithm] or not re.fullmatch("[0-9a-f]+", self.checksum):
            raise ValueError(f"{self.checksum[:200]!r} is not a checksum by {self.algorithm}")
        if len(self.path) > MAX_PATH_LENGTH:
            raise ValueError(f"A path in the filebucket has {MAX_PATH_LENGTH:,} characters at most")

    def matches(self, content: bytes) -> bool:
        return hashlib.new(self.algorithm, content, usedforsecurity=False).hexdigest() == self.checksum
