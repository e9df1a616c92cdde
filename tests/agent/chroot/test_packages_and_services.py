import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


def test_apt_and_dpkg_install_hold_and_purge(debian):
    debian.run("cp /var/cache/apt/archives/hello_*.deb /tmp/hello.deb")
    debian.converge("package { ['hello', 'cron']: ensure => latest }")
    assert debian.run("grep -c 'install hello cron' /var/log/apt/history.log") == "1\n"
    debian.converge("package { 'hello': ensure => '>=2', mark => hold }")
    assert debian.run("apt-mark showhold") == "hello\n"
    debian.converge("package { ['hello', 'cron']: ensure => absent }")
    debian.converge("package { 'cron': ensure => purged }")
    debian.run("! test -e /etc/init.d/cron && ! test -e /usr/bin/hello")
    debian.converge("package { 'hello': ensure => latest, provider => dpkg, source => '/tmp/hello.deb' }")
    assert debian.run("hello") == "Hello, world!\n"


def test_an_init_script_is_started_stopped_enabled_and_disabled(debian):
    code = "package { 'cron': } -> service { 'cron': %s }"
    debian.converge(code % "ensure => running, enable => false")
    debian.run("pgrep -x cron && ! ls /etc/rc2.d/S*cron")
    debian.converge(code % "ensure => stopped, enable => true")
    debian.run("! pgrep -x cron && ls /etc/rc2.d/S*cron")
    assert debian.muster("resource service cron") == "service { 'cron':\n  ensure => 'stopped',\n  enable => true,\n}\n"


def test_systemctl_enables_masks_and_disables_a_unit(debian):
    debian.write(
        "/lib/systemd/system/demo.service", "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=default.target\n"
    )
    code = "package { 'systemd': } -> service { 'demo': provider => systemd, enable => %s }"
    for enable, state in (("true", "enabled"), ("mask", "masked"), ("true", "enabled"), ("false", "disabled")):
        debian.converge(code % enable)
        assert debian.run("systemctl is-enabled demo", status=None).split()[-1] == state
