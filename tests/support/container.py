"""A throwaway Debian 12 with systemd as its init, and with dnf, RabbitMQ and this project installed.

It has its own user, mount, process, network, IPC, host name and cgroup namespaces. Its root is an unprivileged user of
this machine, so it can change no mount, device or kernel setting here, and a reboot ends only the container. Its files
are an overlay on a cached image, its one network interface is loopback, and its cgroup is a new one below the test's.
"""

import os
import shlex
import shutil
import stat
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path

from tests.support.chroot import ENVIRONMENT, PROJECT
from tests.support.fleet import eventually
from tests.support.images import cached_image, checked

NAME = "web1.example.com"
ROOT_ID = 1_900_000_000
"""Who the container's root is on this machine."""
PACKAGES = "systemd systemd-sysv dbus ca-certificates procps ruby git rabbitmq-server dnf rpm createrepo-c"
SITE_PACKAGES = "opt/muster/lib/python3.11/site-packages"

PREPARE = """
trap "exit 1" USR1
mount -t overlay -o "lowerdir=$IMAGE,upperdir=$FOLDER/upper,workdir=$FOLDER/work" overlay /mnt
mount -t tmpfs -o "mode=755,uid=$ROOT_ID,gid=$ROOT_ID" dev /mnt/dev
for device in null zero full random urandom; do
  touch /mnt/dev/$device
  mount --bind /dev/$device /mnt/dev/$device
done
ln -s pts/ptmx /mnt/dev/ptmx
mkdir -p "/mnt/$SITE_PACKAGES"
chown -R "$ROOT_ID:$ROOT_ID" /mnt/opt/muster
mount -o bind,ro "$LIBRARIES" "/mnt/$SITE_PACKAGES"
(
  echo 0 >"$CGROUP/cgroup.procs"
  exec nsenter "--user=/proc/self/fd/$USERS" unshare --mount --pid --net --ipc --uts --cgroup --fork sh -ec "$BOOT"
) </dev/null || kill -USR1 1 &
read
"""
BOOT = """
mount --rbind /mnt /mnt
cd /mnt
mount -t proc proc proc
mount -t sysfs -o ro,nosuid,nodev,noexec sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
pivot_root . mnt
umount --lazy /mnt
printf '127.0.0.1 localhost\\n127.0.1.1 web1.example.com web1\\n' >/etc/hosts
echo web1 >/etc/hostname
exec env -i container=test /lib/systemd/systemd --unit=basic.target
"""
MUSTER = "#!/opt/muster/bin/python\nfrom muster.main import main\n\nmain()\n"


class Container:
    def __init__(self, init):
        namespaces = ["--user", "--mount", "--pid", "--net", "--ipc", "--uts", "--cgroup"]
        self._enter = ["nsenter", f"--target={init}", *namespaces, *ENVIRONMENT]

    def run(self, script, status=0, content=b""):
        command = [*self._enter, "bash", "-ec", f"exec 2>&1; cd; {script}"]
        done = subprocess.run(command, input=content, capture_output=True, start_new_session=True)
        said = (done.stdout + done.stderr).decode(errors="replace")
        assert status in (None, done.returncode), f"{script} exited with {done.returncode}:\n{said}"
        return said

    def write(self, path, content, mode="644"):
        data = content if isinstance(content, bytes) else content.encode()
        self.run(f"mkdir -p $(dirname {path}); cat >{path}; chmod {mode} {path}", content=data)

    def apply(self, code, status):
        self.write("/code/manifests/site.pp", code)
        return self.run("/opt/muster/bin/muster apply --code /code --vardir /state --detailed-exitcodes", status)

    def converge(self, code):
        """The first run changes something, and the second nothing."""
        said = self.apply(code, 2)
        self.apply(code, 0)
        return said

    def shows(self, unit, name):
        return self.run(f"systemctl show --value --property={name} {shlex.quote(unit)}").strip()


def systemd_image():
    return cached_image("debian12-init", "bookworm", PACKAGES.split(), finish=_give_to_container)


def _give_to_container(root):
    for folder, _, files in os.walk(root):
        links = [entry.path for entry in os.scandir(folder) if entry.is_symlink() and entry.name not in files]
        for path in (folder, *links, *(os.path.join(folder, name) for name in files)):
            found = os.lstat(path)
            if found.st_uid < ROOT_ID:
                os.lchown(path, found.st_uid + ROOT_ID, found.st_gid + ROOT_ID)
                if found.st_mode & (stat.S_ISUID | stat.S_ISGID):
                    os.chmod(path, found.st_mode)


def install_project(folder):
    """This project and its locked libraries, for the image's Python."""
    uv = shutil.which("uv", path=f"{os.environ['PATH']}:{PROJECT}/.tools/bin")
    listed, libraries = folder / "requirements.txt", folder / "libraries"
    checked([uv, "export", "--project", PROJECT, "--frozen", "--no-dev", "--no-emit-project", "--output-file", listed])
    install = [uv, "pip", "install", "--python", sys.executable, "--python-version=3.11", "--target", libraries]
    checked([*install, "--no-deps", "--link-mode=copy", "--requirement", listed])
    checked([*install, "--no-deps", "--link-mode=copy", "--reinstall", "--compile-bytecode", PROJECT])
    checked(["chmod", "-R", "a+rX", libraries])
    return libraries


@contextmanager
def _user_namespace():
    """A descriptor of one in which root is `ROOT_ID`."""
    command = ["unshare", "--user", "sh", "-c", "echo; read done"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{holder.pid}/{name}").write_text(f"0 {ROOT_ID} 65536")
        with open(f"/proc/{holder.pid}/ns/user") as namespace:
            yield namespace.fileno()


@contextmanager
def _cgroup():
    mounts = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
    top = next(mount[1] for mount in mounts if mount[2] == "cgroup2")
    own = next(line[4:] for line in Path("/proc/self/cgroup").read_text().splitlines() if line.startswith("0::/"))
    cgroup = Path(top, own, f"muster-test-{uuid.uuid4().hex}")
    cgroup.mkdir()
    try:
        for name in (".", "cgroup.procs", "cgroup.threads", "cgroup.subtree_control"):
            os.chown(cgroup / name, ROOT_ID, ROOT_ID)
        yield cgroup
    finally:
        eventually(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for folder, _, _ in os.walk(cgroup, topdown=False):
            os.rmdir(folder)


@contextmanager
def booted_with_systemd(folder, libraries):
    """`libraries` is what `install_project` gave. It becomes /opt/muster, as in the production guide."""
    image = systemd_image()
    for part in ("upper", "work"):
        (folder / part).mkdir()
    os.chown(folder / "upper", ROOT_ID, ROOT_ID)
    (folder / "upper").chmod(0o755)
    with _user_namespace() as users, _cgroup() as cgroup, open(folder / "boot.log", "w") as log:
        named = {"IMAGE": image, "FOLDER": folder, "LIBRARIES": libraries, "CGROUP": cgroup, "USERS": users}
        named |= {"ROOT_ID": ROOT_ID, "SITE_PACKAGES": SITE_PACKAGES, "BOOT": BOOT}
        variables = [f"{name}={value}" for name, value in named.items()]
        # This shell ends when its input does, even if the test is killed. The kernel then kills all that it started.
        outer = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "bash", "-ec", PREPARE]
        with subprocess.Popen(
            [*ENVIRONMENT, *variables, *outer],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[users],
            start_new_session=True,
        ) as holder:
            container = Container(eventually(lambda: _init(cgroup, holder, folder / "boot.log")))
            eventually(lambda: container.run("systemctl is-active basic.target", None) == "active\n")
            container.run("python3 -m venv --without-pip /opt/muster")
            container.write("/opt/muster/bin/muster", MUSTER, "755")
            yield container
    shutil.rmtree(folder / "upper")


def _init(cgroup, holder, log):
    """Its id on this machine, once it has started."""
    assert holder.poll() is None, log.read_text()
    members = cgroup / "init.scope/cgroup.procs"
    for process in members.read_text().split() if members.exists() else ():
        if Path(f"/proc/{process}/comm").read_text() == "systemd\n":
            return process
    return None
