"""The Debian image in which trials run: Puppet, its public modules, and small packages and accounts to act on."""

import subprocess
from pathlib import Path

from tests.support.chroot import ENVIRONMENT, bootstrap

MODULES = ["concat", "cron-core", "host-core", "inifile", "mount-core", "sshkeys-core", "stdlib"]
PACKAGES = ["puppet-agent", "ruby-shadow", "cron", "python3-pip", *(f"puppet-module-puppetlabs-{m}" for m in MODULES)]


def prepare(image: Path):
    """Builds the image, unless an earlier run has."""
    if (image / "repo/Packages").exists():
        return
    bootstrap(image, PACKAGES)
    namespaces = ["unshare", "--mount", "--pid", "--net", "--fork"]
    script = Path(__file__).with_name("furnish.sh").read_text()
    command = [*namespaces, "chroot", image, *ENVIRONMENT, "sh", "-ec", script, "sh", *PACKAGES]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
