import pytest

CODE = "mount { '/srv/my data/': ensure => %s, device => 'LABEL=a', fstype => ext4, target => '@ROOT@/fstab', %s }"
LINE = "LABEL=a\t/srv/my\\040data\text4\t%s\t0\t0\n"


@pytest.fixture(autouse=True)
def commands(machine):
    machine.write("mounted", "")
    machine.write("fstab", "# kept\nUUID=1\t/\txfs\tro\t0\t1\n")
    machine.stand_in(
        "mount", 'if [ $# = 0 ]; then cat mounted; else echo "x on /srv/my data type ext4 (rw)" >mounted; fi'
    )
    machine.stand_in("umount", ": >mounted")


def actions(machine):
    return [call.replace(f"--fstab {machine.root}/fstab ", "") for call in machine.calls() if call != "mount "]


def test_a_mount_goes_through_each_state(machine):
    machine.converge(CODE % ("defined", ""))
    assert (machine.read("fstab"), actions(machine)) == ("# kept\nUUID=1\t/\txfs\tro\t0\t1\n" + LINE % "defaults", [])
    machine.converge(CODE % ("mounted", ""))
    assert actions(machine) == ["mount /srv/my data"]
    machine.converge(CODE % ("unmounted", ""))
    assert actions(machine) == ["umount /srv/my data"]
    machine.converge(CODE % ("absent", ""))
    assert machine.read("fstab") == "# kept\nUUID=1\t/\txfs\tro\t0\t1\n"


@pytest.mark.parametrize(
    ("remounts", "expected"),
    [("true", ["mount -o remount /srv/my data"]), ("false", ["umount /srv/my data", "mount /srv/my data"])],
)
def test_new_options_take_effect(machine, remounts, expected):
    machine.converge(CODE % ("mounted", ""))
    machine.converge(CODE % ("mounted", f"options => 'ro', remounts => {remounts}"))
    assert machine.read("fstab").endswith(LINE % "ro")
    assert actions(machine) == expected


def test_an_entry_stays_while_its_file_system_is_busy(machine):
    machine.converge(CODE % ("mounted", ""))
    machine.stand_in("umount", "exit 32")
    assert machine.apply(CODE % ("absent", ""))["status"] == "failed"
    assert "LABEL=a" in machine.read("fstab")


def test_a_file_system_that_was_mounted_by_hand_is_only_noted(machine):
    machine.write("mounted", "x on /srv/my data type ext4 (rw)\n")
    machine.converge(CODE % ("present", "options => 'ro'"))
    assert machine.read("fstab").endswith(LINE % "ro")
    assert actions(machine) == []


@pytest.mark.parametrize("ensure", ["absent", "unmounted"])
def test_nothing_is_unmounted_through_a_link(machine, ensure):
    (machine.root / "old").symlink_to("data")
    machine.write("mounted", "x on @ROOT@/data type ext4 (rw)\n")
    machine.apply(CODE.replace("/srv/my data/", "@ROOT@/old") % (ensure, ""))
    assert actions(machine) == []


def test_any_device_of_a_list_will_do(machine):
    machine.write("fstab", LINE % "defaults")
    code = CODE.replace("'LABEL=a'", "['/dev/vdb', 'LABEL=a']") % ("present", "")
    assert machine.apply(code)["status"] == "unchanged"
