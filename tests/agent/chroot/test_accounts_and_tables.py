import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

ALICE = """
user { 'alice': ensure => present, uid => 2001, gid => 'staff2', managehome => true, purge_ssh_keys => true, %s }
group { 'staff2': gid => 2002 }
group { 'extra': system => true }
ssh_authorized_key { 'alice@laptop': user => 'alice', type => ed25519, key => 'AAAAone' }
"""


def test_users_groups_and_keys_are_made_changed_and_removed(debian):
    debian.converge(
        ALICE % "groups => ['extra', 'adm'], password => '$6$one', expiry => '2040-01-02', comment => 'Zoë'"
    )
    assert (
        debian.run("getent passwd alice; id -Gn alice")
        == "alice:x:2001:2002:Zoë:/home/alice:/bin/sh\nstaff2 adm extra\n"
    )
    assert debian.run("stat -c '%U %a' ~alice/.ssh ~alice/.ssh/authorized_keys") == "alice 700\nalice 600\n"

    debian.run("echo ssh-rsa AAAAstray stray >>~alice/.ssh/authorized_keys")
    said = debian.converge(
        ALICE
        % "groups => [], membership => inclusive, password => '$6$two', expiry => absent, password_max_age => 30, "
        "shell => '/bin/bash'"
    )
    assert "$6$" not in said
    assert debian.run("getent shadow alice | cut -d: -f2,5,8; id -Gn alice") == "$6$two:30:\nstaff2\n"
    assert debian.run("cat ~alice/.ssh/authorized_keys") == "ssh-ed25519 AAAAone alice@laptop\n"

    debian.converge("group { 'extra': gid => 2010, members => ['alice', 'daemon'] }")
    assert debian.run("getent group extra") == "extra:x:2010:alice,daemon\n"
    debian.converge("user { 'alice': ensure => absent, managehome => true } -> group { 'staff2': ensure => absent }")
    debian.run("! getent passwd alice && ! getent group staff2 && ! test -e /home/alice")


def test_cron_jobs_reach_the_real_crontab(debian):
    debian.converge("""
      package { 'cron': }
      -> cron { 'backup': user => 'bob', command => 'backup --all', hour => 3, minute => 0, environment => 'A=1' }
      user { 'bob': ensure => present }""")
    assert debian.run("crontab -u bob -l") == "# Puppet Name: backup\nA=1\n0 3 * * * backup --all\n"
    assert "command     => 'backup --all'" in debian.muster("resource cron backup")
    debian.converge("resources { 'cron': purge => true }")
    assert debian.run("crontab -u bob -l") == ""


def test_a_file_system_is_mounted_remounted_and_removed(debian):
    code = "file { '/srv/fast': ensure => directory } -> mount { '/srv/fast': device => tmpfs, fstype => tmpfs, %s }"
    debian.converge(code % "ensure => mounted, options => 'size=1m'")
    debian.converge(code % "ensure => mounted, options => 'size=2m'")
    assert "size=2048k" in debian.run("grep /srv/fast /proc/mounts")
    debian.converge(code % "ensure => absent")
    debian.run("! grep /srv/fast /proc/mounts /etc/fstab")


def test_a_hosts_file_that_is_a_mount_point_is_written_in_place(debian):
    debian.run("cp /etc/hosts /tmp/hosts && mount --bind /tmp/hosts /etc/hosts")
    debian.converge("host { 'db.example.com': ip => '192.0.2.10', host_aliases => 'db' }")
    assert debian.run("getent hosts db").split() == ["192.0.2.10", "db.example.com", "db"]


def test_a_key_is_written_with_no_more_rights_than_its_user_has(debian):
    code = "ssh_authorized_key { 'a': user => 'daemon', type => rsa, key => 'A', target => '/srv/keys' }"
    debian.run("echo ssh-rsa B admin >/srv/keys")
    assert "does not belong to daemon" in debian.apply(code, 4)
    assert debian.run("stat -c %U /srv/keys; cat /srv/keys") == "root\nssh-rsa B admin\n"
    debian.run("chown daemon /srv/keys")
    debian.converge(code)
    assert debian.run("stat -c '%U %a' /srv/keys; cat /srv/keys") == "daemon 600\nssh-rsa B admin\nssh-rsa A a\n"
