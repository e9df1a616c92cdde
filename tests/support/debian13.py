"""Debian 13's Puppet 8 agent, in a root of its own from which it can reach a gateway on loopback."""

import json
import os
import shlex
import shutil
from pathlib import Path

from tests.support.chroot import ENVIRONMENT
from tests.support.images import cached_image, checked
from tests.support.puppet import CLOUD_FACTS, FOLDERS


def debian13_image() -> Path:
    """Builds the image once, and keeps it in the user's cache. MUSTER_TEST_DEBIAN13 names another folder."""
    return cached_image("debian13", "trixie", ["puppet-agent"], os.environ.get("MUSTER_TEST_DEBIAN13"))


class Puppet8:
    """The image is read-only to it. Its `folder` is /srv there."""

    def __init__(self, image, folder, name, port):
        self.image, self.folder, self.name = image, folder, name
        for each in (*FOLDERS, "sandbox", "tmp"):
            (folder / each).mkdir(parents=True)
        self.sandbox = folder / "sandbox"
        settings = {
            **{f"{kind}dir": f"/srv/{kind}" for kind in FOLDERS if kind != "conf"},
            **dict.fromkeys(("server", "ca_server"), "localhost"),
            **dict.fromkeys(("serverport", "ca_port"), port),
            "certname": name,
            "keylength": 2048,
            "color": "false",
            "waitforcert": 0,
            "manage_internal_file_permissions": "false",
        }
        (folder / "conf/puppet.conf").write_text("[main]\n" + "".join(f"{k} = {v}\n" for k, v in settings.items()))
        (folder / "facter.conf").write_text(json.dumps({"facts": {"blocklist": [*CLOUD_FACTS, "is_virtual"]}}))
        shutil.copy(Path(__file__).with_name("no_cloud_facts.rb"), folder)

    def offer_token(self, token):
        attributes = {"custom_attributes": {"challengePassword": token}}
        (self.folder / "conf/csr_attributes.yaml").write_text(json.dumps(attributes))

    def puppet(self, *arguments, status=0):
        root, folder = shlex.quote(str(self.image)), shlex.quote(str(self.folder))
        mounts = [
            f"mount --bind {root} {root}",
            f"mount -o remount,bind,ro {root}",
            f"mount --bind {folder} {root}/srv",
            f"mount -t proc proc {root}/proc",
            f"mount --bind /dev {root}/dev",
        ]
        variables = ["TMPDIR=/srv/tmp", "RUBYOPT=-W0 -r/srv/no_cloud_facts.rb", "TEST_FACTER_CONF=/srv/facter.conf"]
        inside = ["chroot", self.image, *ENVIRONMENT, *variables, "puppet", *arguments, "--confdir=/srv/conf"]
        script = " && ".join([*mounts, 'exec "$@"'])
        return checked(
            ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c", script, "sh", *inside], status
        )
