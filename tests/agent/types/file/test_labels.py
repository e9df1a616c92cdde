"""The real libselinux, with rules of the test's own. Without SELinux in the kernel, root may store any label."""

import os

import pytest

from muster_agent.machine.selinux import Policy
from muster_agent.machine.system import System
from tests.support.declaring import apply

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can store a label")
LABEL = "security.selinux"


@pytest.fixture
def system(site, tmp_path):
    rules = tmp_path / "file_contexts"
    rules.write_text(
        f"{site.root}/.* system_u:object_r:etc_t:s0\n"
        f"{site.root}/web -d system_u:object_r:httpd_sys_content_t:s0\n"
        f"{site.root}/hosts -- system_u:object_r:net_conf_t:s0\n"
    )
    system = System()
    system.selinux = Policy(str(rules))
    return system


def label(path):
    return os.getxattr(path, LABEL).rstrip(b"\0").decode()


@pytest.mark.parametrize(
    ("parameters", "wanted"),
    [
        ({}, "system_u:object_r:etc_t:s0"),
        ({"content": "new"}, "system_u:object_r:etc_t:s0"),
        ({"seltype": "bin_t"}, "system_u:object_r:bin_t:s0"),
        ({"seltype": "bin_t", "selinux_ignore_defaults": True}, "unconfined_u:object_r:bin_t:s0:c1,c2"),
    ],
)
def test_a_file_gets_the_policys_label_for_each_part_that_is_not_given(site, system, parameters, wanted):
    site.files({"web": "old"})
    os.setxattr(site.root / "web", LABEL, b"unconfined_u:object_r:tmp_t:s0:c1,c2")
    resource = ("File", f"{site.root}/web", parameters)
    apply(site, resource, system=system)
    assert label(site.root / "web") == wanted
    assert apply(site, resource, system=system).status == "unchanged"


def test_a_new_folder_is_labelled_by_the_rule_for_folders(site, system):
    apply(site, ("File", f"{site.root}/web", {"ensure": "directory"}), system=system)
    assert label(site.root / "web") == "system_u:object_r:httpd_sys_content_t:s0"


def test_a_new_table_is_labelled_by_its_own_name_and_not_its_staging_name(site, system):
    apply(site, ("Host", "db", {"ip": "192.0.2.1", "target": f"{site.root}/hosts"}), system=system)
    assert label(site.root / "hosts") == "system_u:object_r:net_conf_t:s0"
