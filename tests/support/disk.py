"""A small tmpfs in a mount namespace of its own, which can be filled."""

import errno
import subprocess
from pathlib import Path

MOUNT_AND_STAY = 'mount -t tmpfs -o size="$1"m,mode=711 small "$0" && echo mounted && exec cat'


class SmallDisk:
    def __init__(self, folder, megabytes=8):
        folder.mkdir(parents=True)
        self.folder = folder
        command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", MOUNT_AND_STAY]
        command += [folder, str(megabytes)]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline() == b"mounted\n", "A small disk needs user namespaces"
        self.enter = ["nsenter", f"--target={self._holder.pid}", "--user", "--mount", "--preserve-credentials"]
        """Goes before a command that is to see the disk."""
        self.from_outside = Path(f"/proc/{self._holder.pid}/root{folder}")
        self._filler = self.from_outside / "filler"

    def fill(self):
        with self._filler.open("ab", buffering=0) as filler:
            try:
                for _ in range(4096):
                    filler.write(bytes(4096))
            except OSError as error:
                if error.errno == errno.ENOSPC:
                    return
                raise
        raise AssertionError("The disk is larger than it was made")

    def free(self):
        self._filler.unlink()

    def close(self):
        self._holder.communicate()
