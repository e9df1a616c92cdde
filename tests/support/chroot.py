"""A throwaway Debian system, with its own users, processes, mounts and network, in which muster may change anything."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

PROJECT = Path(__file__).parents[2]
INSTALLED = ["python3", "ruby", "git", "procps"]
ENVIRONMENT = ["env", "-i", "PATH=/usr/sbin:/usr/bin", "HOME=/root", "LANG=C.UTF-8", "DEBIAN_FRONTEND=noninteractive"]


def bootstrap(image: Path, downloaded):
    """Builds the image unless it is there. The system has no network, so its packages wait in apt's cache."""
    if not (image / "var/cache/apt/pkgcache.bin").exists():
        command = ["debootstrap", "--variant=minbase", f"--include={','.join(INSTALLED)}", "bookworm", image]
        subprocess.run(["unshare", "--mount", *command], check=True, capture_output=True)
    for name in ("hosts", "resolv.conf"):
        shutil.copy(f"/etc/{name}", image / "etc")
    (image / "etc/apt/apt.conf.d/lean").write_text('APT::Install-Recommends "false";\n')
    (image / "etc/dpkg/dpkg.cfg.d/fast").write_text("force-unsafe-io\n")
    script = f"apt-get -q update && apt-get -qy --download-only install {' '.join(downloaded)}"
    subprocess.run(["chroot", image, "sh", "-c", script], check=True, capture_output=True)


class Debian:
    def __init__(self, root: Path, init: int):
        self.root = root
        self._enter = ["nsenter", f"--target={init}", "--user", "--mount", "--pid", "--net", "--ipc", "--uts"]

    def write(self, name, text):
        path = self.root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def command(self, script):
        """The command line that runs a shell script inside."""
        return [*self._enter, "chroot", self.root, *ENVIRONMENT, "sh", "-c", f"exec 2>&1; {script}"]

    def run(self, script, status=0):
        done = subprocess.run(self.command(script), stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert status in (None, done.returncode), f"{script} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
        return done.stdout

    def muster(self, arguments, status=0):
        return self.run(f"{shlex.quote(sys.executable)} -B -m muster {arguments}", status)

    def apply(self, code, status, options=""):
        self.write("/code/manifests/site.pp", code)
        return self.muster(
            f"apply --code /code --node web1.example.com --vardir /state --detailed-exitcodes {options}", status
        )

    def converge(self, code, options=""):
        """The first run changes something, and the second nothing."""
        said = self.apply(code, 2, options)
        self.apply(code, 0, options)
        return said


@contextmanager
def booted(image: Path, root: Path, lent=()):
    """Starts a copy of the image. This project and its Python are there read-only, at the paths that they have here."""
    subprocess.run(["cp", "-a", image, root], check=True)
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n127.0.1.1 web1.example.com web1\n")
    (root / "etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
    inside = shlex.quote(str(root))
    steps = [
        "hostname web1",
        "ip link set lo up",
        f"mount -t proc proc {inside}/proc",
        f"mount -t tmpfs shm {inside}/dev/shm",
    ]
    steps.append(f"mount -o bind,ro {inside}/proc/sys {inside}/proc/sys")
    for folder in sorted({str(PROJECT), sys.prefix, sys.base_prefix, *map(str, lent)} - {"/usr"}):
        source = shlex.quote(folder)
        steps.append(f"mkdir -p {inside}{source} && mount -o bind,ro {source} {inside}{source}")
    # bash reaps the daemons that end. When it ends itself, the kernel kills all that are left.
    init = " && ".join([*steps, "echo ready", "read"])
    namespaces = [
        "unshare",
        "--mount",
        "--pid",
        "--net",
        "--ipc",
        "--uts",
        "--fork",
        "--kill-child",
        "bash",
        "-c",
        init,
    ]
    # In a user namespace, root cannot set the clock or load a module, as a package's daemon might try to.
    command = ["unshare", "--user", "sh", "-c", 'echo && read mapped && exec "$@"', "sh", *namespaces]
    try:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as holder:
            holder.stdout.readline()
            for name in ("uid_map", "gid_map"):
                Path(f"/proc/{holder.pid}/{name}").write_text("0 0 65536")
            holder.stdin.write("\n")
            assert holder.stdout.readline() == "ready\n"
            yield Debian(root, int(Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text()))
    finally:
        shutil.rmtree(root)


def image_folder(fallback: Path) -> Path:
    """MUSTER_TEST_IMAGE names a folder in which to keep the image between runs."""
    return Path(os.environ.get("MUSTER_TEST_IMAGE", fallback))
