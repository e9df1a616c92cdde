import json
import subprocess
import threading

import pytest

from muster_agent.facts.core import core_facts, hardware, host, operating_system, storage, virtual
from muster_agent.facts.core.machine import Machine, size_text
from muster_agent.facts.gather import gather_facts
from muster_agent.facts.legacy import legacy_facts
from muster_agent.facts.settings import FactSettings

VOLATILE = (
    "load_averages",
    "memoryfree",
    "swapfree",
    "uptime",
    "system_uptime",
    "available",
    "used",
    "capacity",
    "speed",
)
# These would make Facter ask the cloud's metadata address.
CLOUD_FACTS = ["EC2", "ec2_metadata", "ec2_userdata", "az_metadata", "GCE", "gce", "cloud"]


def steady(value):
    if not isinstance(value, dict):
        return value
    return {name: steady(item) for name, item in value.items() if not name.startswith(VOLATILE)}


def image(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return Machine(str(root))


def test_core_facts_equal_facters(tmp_path):
    # Facter learns of a hypervisor from tools that may not be installed, and muster from the kernel.
    blocked = [*CLOUD_FACTS, "hypervisors", "virtual", "is_virtual"]
    (tmp_path / "facter.conf").write_text(json.dumps({"facts": {"blocklist": blocked}}))
    options = ["--json", "--show-legacy", "--no-external-facts", "--no-custom-facts", "-c", tmp_path / "facter.conf"]
    theirs = steady(json.loads(subprocess.run(["facter", *options], capture_output=True).stdout))
    facts = gather_facts(FactSettings(external_dirs=()))
    assert facts.problems == []
    del theirs["facterversion"]
    assert len(theirs) > 40
    assert {name: steady(facts.values.get(name)) for name in theirs} == theirs


@pytest.mark.parametrize(
    ("release", "files", "expected"),
    [
        (
            'NAME="Ubuntu"\nID=ubuntu\nID_LIKE=debian\nVERSION_ID="24.04"\nVERSION_CODENAME=noble',
            {"etc/debian_version": "trixie/sid"},
            ("Ubuntu", "Debian", {"full": "24.04", "major": "24.04"}, "Ubuntu", "noble"),
        ),
        (
            'NAME="Rocky Linux"\nID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.4"',
            {"etc/redhat-release": "Rocky Linux release 9.4 (Blue Onyx)"},
            ("Rocky", "RedHat", {"full": "9.4", "major": "9", "minor": "4"}, "Rocky", "Blue Onyx"),
        ),
        (
            'NAME="Red Hat Enterprise Linux"\nID="rhel"\nID_LIKE="fedora"',
            {"etc/redhat-release": "Red Hat Enterprise Linux release 8.10 (Ootpa)"},
            ("RedHat", "RedHat", {"full": "8.10", "major": "8", "minor": "10"}, "RedHatEnterprise", "Ootpa"),
        ),
        (
            'NAME="Amazon Linux"\nID="amzn"\nVERSION_ID="2"',
            {"etc/system-release": "Amazon Linux release 2 (Karoo)"},
            ("Amazon", "RedHat", {"full": "2", "major": "2"}, "Amazon", "Karoo"),
        ),
        (
            'NAME="SLES"\nID="sles"\nID_LIKE="suse"\nVERSION_ID="15.5"',
            {},
            ("SLES", "Suse", {"full": "15.5", "major": "15", "minor": "5"}, "SUSE", "n/a"),
        ),
        (
            'NAME="SLES_SAP"\nID="sles_sap"\nVERSION_ID="12.3"',
            {},
            ("SLES", "Suse", {"full": "12.3", "major": "12", "minor": "3"}, "SUSE LINUX", "n/a"),
        ),
        (
            'NAME="Oracle Linux Server"\nID="ol"\nVERSION_ID="8.9"',
            {
                "etc/oracle-release": "Oracle Linux Server release 8.9",
                "etc/redhat-release": "Red Hat Enterprise Linux release 8.8 (Ootpa)",
            },
            ("OracleLinux", "RedHat", {"full": "8.9", "major": "8", "minor": "9"}, "RedHatEnterprise", "Ootpa"),
        ),
        (
            'NAME="Microsoft Azure Linux"\nID=azurelinux\nVERSION_ID="3.0"',
            {},
            ("AzureLinux", "RedHat", {"full": "3.0", "major": "3", "minor": "0"}, "Microsoft Azure Linux", None),
        ),
        (
            'NAME="Alpine Linux"\nID=alpine',
            {"etc/alpine-release": "3.20.1"},
            ("Alpine", "Alpine", {"full": "3.20.1", "major": "3", "minor": "20"}, None, None),
        ),
    ],
)
def test_each_family_is_recognised(tmp_path, release, files, expected):
    facts = operating_system.distribution(image(tmp_path, {"etc/os-release": release, **files}))["os"]
    distro = facts.get("distro", {})
    assert (facts["name"], facts["family"], facts["release"], distro.get("id"), distro.get("codename")) == expected


def test_a_virtual_machines_hardware_gives_structured_and_legacy_facts(tmp_path):
    machine = image(
        tmp_path,
        {
            "sys/class/dmi/id/sys_vendor": "Amazon EC2\n",
            "sys/class/dmi/id/chassis_type": "23\n",
            "sys/block/sda/device/model": "Disk  \n",
            "sys/block/sda/size": "4194304\n",
            "sys/block/sda/sda1/size": "2048\n",
            "proc/self/mounts": "/dev/sda1 /my\\040data ext4 rw,noatime 0 0\nproc /proc proc rw 0 0\n",
            "proc/meminfo": "MemTotal: 2048 kB\nMemAvailable: 512 kB\nSwapTotal: 0 kB\n",
            "etc/ssh/ssh_host_ed25519_key.pub": "ssh-ed25519 YWJj root@host\n",
        },
    )
    groups = (hardware.dmi, hardware.memory, storage.disks, storage.partitions, virtual.virtualization, host.ssh_keys)
    facts = core_facts(machine, [], groups)
    assert facts["partitions"] == {"/dev/sda1": {"mount": "/my data", "size": "1.00 MiB", "size_bytes": 1048576}}
    assert (facts["virtual"], facts["hypervisors"]) == ("kvm", {"kvm": {"amazon": True}})
    assert facts["memory"]["system"]["capacity"] == "75.00%"
    expected = {"chassistype": "Rack Mount Chassis", "blockdevice_sda_size": 2**31, "memorysize_mb": 2.0}
    assert legacy_facts(facts).items() >= expected.items()
    assert legacy_facts(facts)["sshfp_ed25519"].startswith(
        "SSHFP 4 1 a9993e364706816aba3e25717850c26c9cd0d89d\nSSHFP 4 2"
    )


def test_a_group_that_hangs_or_fails_costs_only_its_own_facts():
    release, problems = threading.Event(), []

    def stuck(machine):
        release.wait()

    def broken(machine):
        raise ValueError("odd")

    facts = core_facts(Machine(timeout=1), problems, (stuck, broken, lambda machine: {"a": 1}))
    release.set()
    assert facts == {"a": 1}
    assert problems == ["The stuck facts gave no answer within 1 s", "The broken facts failed: ValueError: odd"]


def test_sizes_round_up_into_the_next_unit():
    assert list(map(size_text, (1023, 1536, 2**20 - 1))) == ["1023 bytes", "1.50 KiB", "1.00 MiB"]
