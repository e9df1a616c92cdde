"""Unmodified public modules converge on a real system. They are not in the project, so pytest runs this only by name:

MUSTER_TEST_MODULES=/usr/share/puppet/modules pytest tests/agent/chroot/public_modules.py
"""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.chroot import booted, bootstrap, image_folder

pytestmark = pytest.mark.timeout(1800)

# The parameters are for what the modules' releases predate, Debian 12, and for a system without systemd.
NTP = "class { 'ntp': service_name => 'ntpsec', config => '/etc/ntpsec/ntp.conf', servers => ['127.127.1.0'] }"
SSH = "class { 'ssh': storeconfigs_enabled => false }"
POSTGRESQL = """
class { 'postgresql::globals': version => '15', service_status => '/usr/sbin/service postgresql status' }
class { 'postgresql::server': password_encryption => 'md5' }
postgresql::server::db { 'app': user => 'app', password => 'made-up' }
"""


@pytest.mark.parametrize(
    ("modules", "code", "proof"),
    [
        ("ntp stdlib", NTP, "pgrep -x ntpd"),
        ("ssh stdlib concat sshkeys_core", SSH, "ssh-keyscan 127.0.0.1 | grep ssh-ed25519"),
        ("postgresql stdlib concat apt", POSTGRESQL, "PGPASSWORD=made-up psql -h 127.0.0.1 -U app -c 'select 1' app"),
    ],
    ids=["ntp", "ssh", "postgresql"],
)
def test_the_second_run_changes_nothing(tmp_path, tmp_path_factory, modules, code, proof):
    image = image_folder(tmp_path_factory.getbasetemp() / "image")
    bootstrap(image, ["ntp", "openssh-server", "postgresql", "puppet-agent"])
    with booted(image, tmp_path / "root") as debian:
        for name in modules.split():
            shutil.copytree(Path(os.environ["MUSTER_TEST_MODULES"], name), debian.root / "code/modules" / name)
        if "postgresql" in modules:
            debian.run("apt-get -qy install puppet-agent")
        debian.converge(code)
        debian.run(proof)
