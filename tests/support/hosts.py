"""Hosts on a private network, each with its own namespaces and its own copy-on-write files."""

import os
import shlex
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.chroot import PROJECT

SYSTEM_FOLDERS = ("etc", "opt", "usr", "var")
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"


@contextmanager
def _held(namespaces, steps=()):
    """The id of a process in new namespaces. When it ends, the kernel kills all else that runs there."""
    script = " && ".join([*steps, "echo ready", "read"])
    command = ["unshare", *namespaces, "--pid", "--fork", "--kill-child", "bash", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "ready\n"
        yield int(Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text())


def _ip(process, *commands):
    script = "\n".join(commands)
    subprocess.run(
        ["nsenter", f"--target={process}", "--net", "ip", "-batch", "-"], input=script, text=True, check=True
    )


def _overlay(lower, target, scratch):
    for part in ("upper", "work"):
        (scratch / part).mkdir(parents=True)
    options = f"lowerdir={lower},upperdir={scratch}/upper,workdir={scratch}/work"
    return shlex.join(["mount", "-t", "overlay", "-o", options, "overlay", str(target)])


class Host:
    def __init__(self, name, process, root, home):
        self.name, self.home, self._process, self._root = name, home, process, root

    def run(self, script, status=0, *, installing=False, **variables):
        """With `installing`, it has this machine's network and variables, to reach the package index."""
        namespaces = ["--mount", "--pid", "--uts", "--ipc", *([] if installing else ["--net"])]
        own = {"PATH": PATH, "HOME": f"/run/homes/{self.name}", "LANG": "C.UTF-8", **variables}
        command = ["nsenter", f"--target={self._process}", *namespaces, "chroot", self._root]
        done = subprocess.run(
            [*command, "bash", "-ec", f"exec 2>&1; cd; {script}"],
            env={**os.environ, **own} if installing else own,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert status in (None, done.returncode), f"On {self.name}:\n{script}\n{done.stdout}{done.stderr}"
        return done.stdout

    def install_clone(self):
        """Gives it the project in ~/muster, and the stand-ins for what a real host has."""
        tracked = subprocess.check_output(["git", "ls-files", "-coz", "--exclude-standard"], cwd=PROJECT)
        clone = subprocess.check_output(
            ["tar", "-c", "--null", "-T", "-", "--ignore-failed-read"], input=tracked, cwd=PROJECT
        )
        (self.home / "muster").mkdir()
        subprocess.run(["tar", "-x"], input=clone, cwd=self.home / "muster", check=True)
        self.run("install muster/tests/deploy/stand-ins/* /usr/local/sbin; rm -f /usr/local/bin/python3")


class Network:
    """It has no route to anywhere else."""

    def __init__(self, folder, names, stack):
        self._folder, self._stack = folder, stack
        self._addresses = {name: f"192.0.2.{number}" for number, name in enumerate(names, 1)}
        self._switch = stack.enter_context(_held(["--net"]))
        _ip(self._switch, "link add switch up type bridge")

    def boot(self, name, image=None):
        """A host with this machine's programs, or with only those of the Debian system in the folder `image`."""
        scratch, homes, short = self._folder / name, self._folder / "homes", name.partition(".")[0]
        (homes / name).mkdir(parents=True)
        if image:
            root = scratch / "root"
            root.mkdir(parents=True)
            steps = [_overlay(image, root, scratch)]
        else:
            root = Path("/")
            steps = [_overlay(root / each, root / each, scratch / each) for each in SYSTEM_FOLDERS]
        listed = "".join(f"{address} {each} {each.partition('.')[0]}\n" for each, address in self._addresses.items())
        (scratch / "hosts").write_text(listed + Path("/etc/hosts").read_text())
        (scratch / "resolv.conf").write_text(Path("/etc/resolv.conf").read_text())
        steps += [
            f"hostname {short}",
            f"cd {shlex.quote(str(root))}",
            "mount -t proc proc proc",
            "mount -t tmpfs -o mode=755 run run",
            "mkdir run/homes run/lock",
            f"mount --bind {shlex.quote(str(homes))} run/homes",
            f"cp --remove-destination {shlex.quote(str(scratch))}/{{hosts,resolv.conf}} etc",
            "mount -t tmpfs tmp tmp",
            "mount -t tmpfs shm dev/shm",
        ]
        process = self._stack.enter_context(_held(["--mount", "--net", "--uts", "--ipc"], steps))
        _ip(self._switch, f"link add name {short} up master switch type veth peer name eth0 netns {process}")
        _ip(process, "link set lo up", f"address add {self._addresses[name]}/24 dev eth0", "link set eth0 up")
        return Host(name, process, root, homes / name)


@contextmanager
def private_network(folder, names):
    with ExitStack() as stack:
        yield Network(folder, names, stack)
