import pytest

DEFAULTS = "Host { target => '@ROOT@/hosts' }\n"


def test_entries_are_added_changed_and_removed_and_the_rest_is_kept(machine):
    machine.write("hosts", "# note\n192.0.2.1 kept\n\n192.0.2.2 moved m # why\n192.0.2.3 gone\n::3 gone\nodd")
    machine.converge(f"""{DEFAULTS}
      host {{ 'new': ip => '192.0.2.9', host_aliases => ['a', 'b'], comment => 'c' }}
      host {{ 'moved': ip => '192.0.2.8' }}
      host {{ 'gone': ensure => absent }}""")
    assert (
        machine.read("hosts")
        == "# note\n192.0.2.1\tkept\n\n192.0.2.8\tmoved\tm\t# why\nodd\n192.0.2.9\tnew\ta b\t# c\n"
    )


def test_the_line_for_the_other_ip_version_is_left_alone(machine):
    machine.write("hosts", "127.0.0.2\tlocalhost\n::1\tlocalhost\n")
    machine.converge(DEFAULTS + "host { 'localhost': ip => '127.0.0.1' }")
    assert machine.read("hosts") == "127.0.0.1\tlocalhost\n::1\tlocalhost\n"


def test_a_file_with_a_byte_order_mark_and_crlf_is_understood(machine):
    (machine.root / "hosts").write_bytes(b"\xef\xbb\xbf192.0.2.1 a b\r\n")
    assert machine.apply(DEFAULTS + "host { 'a': ip => '192.0.2.1', host_aliases => 'b' }")["status"] == "unchanged"


@pytest.mark.parametrize(
    "parameters", ["ip => '1.2.3'", "ip => '::1', comment => \"a\\n::2 b\"", "host_aliases => 'a b'"]
)
def test_bad_parameters_stop_the_run(machine, parameters):
    assert "Host[a]" in machine.apply(f"{DEFAULTS} host {{ 'a': {parameters} }}")["error"]
    assert not (machine.root / "hosts").exists()


def test_a_purge_reaches_only_the_systems_own_file(machine, monkeypatch):
    monkeypatch.setattr("muster_agent.types.tables.host.HOSTS", str(machine.write("etc", "192.0.2.7\tstray\n")))
    machine.write("hosts", "192.0.2.1\taa\n192.0.2.2\tprinter\n")
    machine.converge(DEFAULTS + "resources { 'host': purge => true } host { 'aa': ip => '192.0.2.1' }")
    assert (machine.read("etc"), machine.read("hosts")) == ("\n", "192.0.2.1\taa\n192.0.2.2\tprinter\n")


def test_any_address_of_a_list_will_do_and_leading_zeros_are_taken(machine):
    machine.write("hosts", "192.0.2.2\taa\n")
    machine.converge(DEFAULTS + "host { 'aa': ip => ['192.0.2.1', '192.0.2.2']; 'zz': ip => '192.168.001.010' }")
    assert machine.read("hosts") == "192.0.2.2\taa\n192.168.001.010\tzz\n"


def test_empty_lines_at_the_end_are_dropped(machine):
    machine.write("hosts", "# note\n\n\n")
    machine.converge(DEFAULTS + "host { 'aa': ip => '192.0.2.1' }")
    assert machine.read("hosts") == "# note\n192.0.2.1\taa\n"
