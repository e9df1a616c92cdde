"""Debian systems for tests, each built once and kept in the user's cache."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.chroot import ENVIRONMENT


def cached_image(name, release, packages, folder=None, finish=None) -> Path:
    """A minimal system with these packages, at `folder` or under its name in the cache. `finish` may change it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    image = Path(folder or cache / "muster-tests" / name)
    image.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{image}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not image.exists():
            unfinished = Path(f"{image}.unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            _build(unfinished, release, packages)
            if finish:
                finish(unfinished)
            unfinished.rename(image)
    return image


def _build(root, release, packages):
    checked(["unshare", "--mount", "debootstrap", "--variant=minbase", release, root])
    for name in ("hosts", "resolv.conf"):
        shutil.copy(f"/etc/{name}", root / "etc")
    (root / "etc/dpkg/dpkg.cfg.d/fast").write_text("force-unsafe-io\n")
    (root / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
    (root / "usr/sbin/policy-rc.d").chmod(0o755)
    install = f"apt-get -qy --no-install-recommends install {' '.join(packages)}"
    checked(["chroot", root, *ENVIRONMENT, "sh", "-c", f"apt-get -q update && {install} --download-only"])
    # With no network, and an end to whatever the packages' scripts start.
    isolated = ["unshare", "--net", "--pid", "--fork", f"--root={root}", "--mount-proc"]
    checked([*isolated, *ENVIRONMENT, "sh", "-c", f"{install} && apt-get clean"])
    (root / "usr/sbin/policy-rc.d").unlink()
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    (root / "etc/resolv.conf").write_text("nameserver 127.0.0.1\n")


def checked(command, status=0):
    """All that the command printed."""
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == status, done.stdout
    return done.stdout
