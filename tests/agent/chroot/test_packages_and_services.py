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


REPOSITORY = r"""
mkdir /srv/repo && cd /srv/repo
for version in 1.0 2.0; do for name in lib srv; do
  mkdir -p build/DEBIAN
  printf 'Package: t-%s\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: none\n' $name $version >control
  [ $name = srv ] && echo "Depends: t-lib (= $version)" >>control
  cp control build/DEBIAN && dpkg-deb -b build $name-$version.deb
  printf 'Filename: ./%s\nSize: %s\n' $name-$version.deb $(stat -c %s $name-$version.deb) >>control
  (cat control; echo "SHA256: $(sha256sum <$name-$version.deb | cut -c-64)"; echo) >>Packages
done; done
echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list && apt-get -q update
dpkg -i lib-1.0.deb srv-1.0.deb && apt-mark hold t-lib t-srv
"""


def test_held_packages_that_need_each_others_version_are_upgraded_and_stay_held(debian):
    debian.run(REPOSITORY)
    debian.converge("package { ['t-srv', 't-lib']: ensure => '2.0', mark => hold }")
    assert debian.run("dpkg-query -Wf '${Status} ${Version}\\n' t-lib t-srv") == "hold ok installed 2.0\n" * 2
