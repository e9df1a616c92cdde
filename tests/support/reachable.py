"""Runs a worker so that other users can reach its Python and its folders, though these lie in closed ones like /root.

In a mount namespace of its own, each closed folder on the way is covered with an open one that holds only those paths.
"""

import os
import subprocess
import sys
from pathlib import Path

UNIT_RIGHTS = ["setpriv", "--no-new-privs", "--bounding-set=-all,+setuid,+setgid,+kill,+chown"]


def as_the_unit_does(*paths):
    """What goes before the worker's command. It keeps only the capabilities of muster-worker.service."""
    needed = [Path(__file__).parents[2], sys.prefix, sys.base_prefix, *paths]
    return ["unshare", "--mount", sys.executable, "-P", __file__, *map(str, needed), "--", *UNIT_RIGHTS]


def open_the_way(paths):
    held = {path: os.open(path, os.O_PATH) for path in sorted(Path(each).resolve() for each in paths)}
    os.umask(0o022)
    for path, descriptor in held.items():
        if closed := [each for each in path.parents if each.exists() and not each.stat().st_mode & 0o001]:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "open", closed[-1]], check=True)
        if not path.exists():
            path.mkdir(parents=True)
            bind = ["mount", "--no-canonicalize", "--bind", f"/proc/self/fd/{descriptor}", path]
            subprocess.run(bind, check=True, pass_fds=[descriptor])


if __name__ == "__main__":
    middle = sys.argv.index("--")
    open_the_way(sys.argv[1:middle])
    os.execvp(sys.argv[middle + 1], sys.argv[middle + 1 :])
