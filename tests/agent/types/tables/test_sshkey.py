import pytest


@pytest.fixture(autouse=True)
def known_hosts(machine, monkeypatch):
    monkeypatch.setattr("muster_agent.types.tables.sshkey.KNOWN_HOSTS", str(machine.root / "known"))


def test_a_host_has_one_key_of_each_type(machine):
    machine.write("known", "# note\ndb,old ssh-rsa OLD\ndb ssh-ed25519 KEPT\n")
    machine.converge("""
      sshkey { 'db@ssh-rsa': key => 'NEW' }
      sshkey { 'web': type => ed25519, key => 'W', host_aliases => ['w1', '192.0.2.1'] }""")
    assert machine.read("known") == "# note\ndb,old ssh-rsa NEW\ndb ssh-ed25519 KEPT\nweb,w1,192.0.2.1 ssh-ed25519 W\n"


def test_a_new_file_can_be_read_by_every_user(machine):
    machine.converge("sshkey { 'db': type => rsa, key => 'A' }")
    assert (machine.root / "known").stat().st_mode & 0o777 == 0o644


def test_a_purge_keeps_declared_keys_and_lines_with_a_marker(machine):
    machine.write("known", "db ssh-rsa A\ndb ssh-dss B\n@revoked * ssh-rsa C\n")
    machine.converge("resources { 'sshkey': purge => true } sshkey { 'it': name => 'db', type => rsa, key => 'A' }")
    assert machine.read("known") == "db ssh-rsa A\n@revoked * ssh-rsa C\n"


def test_a_key_cannot_add_a_line(machine):
    assert machine.apply('sshkey { "db": type => rsa, key => "A\\n* ssh-rsa B" }')["status"] == "failed"
    assert not (machine.root / "known").exists()
