"""The dnf and rpm providers against the real tools, with a repository of empty packages."""

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

BUILT = [
    ("t-app", "1.0", ""),
    ("t-app", "2.0", ""),
    ("t-app", "3.0", ""),
    ("t-lib", "1.0", "Provides: t-virtual"),
    ("t-user", "1.0", "Requires: t-lib"),
    ("t-kernel", "1.0", "Provides: installonlypkg(kernel)"),
    ("t-kernel", "2.0", "Provides: installonlypkg(kernel)"),
]
SPEC = "Name: {}\nVersion: {}\n{}\nRelease: 1\nSummary: s\nLicense: none\nBuildArch: noarch\n%description\n%files\n"
GROUPS = "<comps><group><id>tools</id><name>tools</name><packagelist><packagereq>t-lib</packagereq></packagelist></group></comps>"  # noqa: E501
REPOSITORY = "[{0}]\nname={0}\nbaseurl=file:///{0}\ngpgcheck=0\nskip_if_unavailable=0\n"


@pytest.fixture(scope="module")
def repository(host):
    host.write("/etc/rpm/macros", "%_dbpath /var/lib/rpm\n%_rpmdir /repo\n")
    host.write("/etc/dnf/vars/releasever", "1\n")
    host.write("/etc/yum.repos.d/repo.repo", REPOSITORY.format("repo"))
    host.write("/repo/groups.xml", GROUPS)
    for number, package in enumerate(BUILT):
        host.write(f"/specs/{number}.spec", SPEC.format(*package))
    host.run("rpmbuild --quiet -bb /specs/*; createrepo_c --groupfile groups.xml /repo")


@pytest.fixture(autouse=True)
def nothing_installed(host, repository):
    host.run("rm -rf /var/lib/rpm /var/lib/dnf /etc/yum.repos.d/gone.repo; rpm --initdb")


def file(name):
    return f"/repo/noarch/{name}-1.noarch.rpm"


def install(host, *names):
    host.run(f"rpm -i {' '.join(map(file, names))}")


def installed(host):
    return sorted(host.run("rpm -qa --qf '%{NAME}-%{VERSION} '").split())


def package(title, attributes="", provider="dnf"):
    return f"package {{ {title!r}: provider => {provider}, {attributes} }}"


def test_versions_ranges_and_latest(host):
    for ensure, version in (("'2.0-1'", "2.0"), ("'<2'", "1.0"), ("latest", "3.0")):
        host.converge(package("t-app", f"ensure => {ensure}"))
        assert installed(host) == [f"t-app-{version}"]


def test_a_source_lowers_a_version_only_if_ensure_asks_for_that(host):
    install(host, "t-app-3.0")
    source = f"source => '{file('t-app-1.0')}'"
    host.apply(package("t-app", f"ensure => latest, {source}"), 0)
    host.apply(package("t-app", f"ensure => '4.0-1', {source}"), 4)
    host.apply(package("t-app", "ensure => '1.0-1', install_only => true"), 4)
    assert installed(host) == ["t-app-3.0"]
    host.converge(package("t-app", f"ensure => '1.0-1', {source}"))
    host.converge(package("t-app", f"ensure => latest, source => '{file('t-app-2.0')}'", "rpm"))
    assert installed(host) == ["t-app-2.0"]


def test_a_virtual_name_stands_for_its_provider(host):
    host.apply(package("t-virtual", "allow_virtual => false"), 4)
    assert installed(host) == []
    host.converge(package("t-virtual"))
    host.apply(package("t-virtual", "ensure => absent, allow_virtual => false"), 0)
    assert installed(host) == ["t-lib-1.0"]
    host.converge(package("t-virtual", "ensure => absent"))
    assert installed(host) == []


def test_only_a_purge_takes_dependents_along(host):
    install(host, "t-lib-1.0", "t-user-1.0")
    host.apply(package("t-lib", "ensure => absent"), 4)
    assert installed(host) == ["t-lib-1.0", "t-user-1.0"]
    host.converge(package("t-lib", "ensure => purged"))
    assert installed(host) == []


@pytest.mark.parametrize("name", ["t-l*", "@tools"])
def test_a_glob_or_a_group_is_installed(host, name):
    host.apply(package(name), 2)
    assert installed(host) == ["t-lib-1.0"]


def test_several_versions_go_together_only_with_install_only(host):
    install(host, "t-kernel-1.0")
    host.converge(package("t-kernel", "ensure => latest, install_only => true"))
    host.apply(package("t-kernel", "ensure => absent"), 4)
    assert installed(host) == ["t-kernel-1.0", "t-kernel-2.0"]
    host.converge(package("t-kernel", "ensure => absent, install_only => true"))


def test_a_missing_package_fails_alone_and_a_missing_repository_only_warns(host):
    host.apply(package(["t-app", "t-none", "t-lib"]), 6)
    assert installed(host) == ["t-app-3.0", "t-lib-1.0"]
    host.write("/etc/yum.repos.d/gone.repo", REPOSITORY.format("gone"))
    assert "no updates are known" in host.apply(package("t-app", "ensure => latest"), 0)


def test_our_rpm_installs_trusts_the_hosts_authorities_and_leaves_nothing_behind(host, packages):
    (built,) = packages.glob("*.rpm")
    host.write("/tmp/agent.rpm", built.read_bytes())
    # rpm's database knows none of Debian's packages.
    host.run("rpm --install --nodeps /tmp/agent.rpm; muster --version; systemctl cat muster-agent")
    trusted = "import ssl; print(len(ssl.create_default_context().get_ca_certs()))"
    assert int(host.run(f"/opt/muster-agent/bin/python3* -c '{trusted}'")) > 50
    host.run("rpm --erase muster-agent; test ! -e /opt/muster-agent")
