import getpass

from tests.support.machine import failures

USER = getpass.getuser()
DEFAULTS = f"Ssh_authorized_key {{ user => '{USER}', target => '@ROOT@/ssh/keys' }}\n"


def test_a_first_key_makes_a_private_file_and_folder(machine):
    machine.converge(
        DEFAULTS + """ssh_authorized_key { 'a b': type => rsa, key => 'AA', options => ['command="x ssh-rsa y,z"'] }"""
    )
    assert machine.read("ssh/keys") == 'command="x ssh-rsa y,z" ssh-rsa AA a b\n'
    assert [(machine.root / name).stat().st_mode & 0o777 for name in ("ssh", "ssh/keys")] == [0o700, 0o600]


def test_of_keys_that_share_a_comment_only_the_last_is_managed(machine):
    machine.write("ssh/keys", "ssh-rsa OTHER me\n# ssh-rsa OFF me\nssh-rsa OLD me\n")
    machine.converge(DEFAULTS + "ssh_authorized_key { 'me': type => 'ssh-rsa', key => 'NEW' }")
    assert machine.read("ssh/keys") == "ssh-rsa OTHER me\n# ssh-rsa OFF me\nssh-rsa NEW me\n"


def test_a_user_purges_the_keys_whose_comments_the_catalog_lacks(machine):
    machine.write(
        "ssh/keys", "ssh-rsa A\nssh-rsa B mine\nno-pty ssh-ed25519 C str\ray\nssh-rsa D\nssh-rsa E elsewhere\n"
    )
    machine.converge(f"""{DEFAULTS}
      user {{ '{USER}': purge_ssh_keys => ['@ROOT@/ssh/keys'] }}
      ssh_authorized_key {{ 'mine': type => rsa, key => 'B' }}
      ssh_authorized_key {{ 'elsewhere': type => rsa, key => 'E', target => '@ROOT@/ssh/other' }}""")
    assert machine.read("ssh/keys") == "ssh-rsa B mine\nssh-rsa E elsewhere\n"


def test_a_key_for_a_missing_user_fails(machine):
    report = machine.apply("ssh_authorized_key { 'a': user => 'no-such-user', type => rsa, key => 'A' }")
    assert "there is no user no-such-user" in failures(report)["a"]


def test_a_name_cannot_add_a_key(machine):
    report = machine.apply(DEFAULTS + 'ssh_authorized_key { "a\\nssh-rsa B b": type => rsa, key => "A" }')
    assert "line break" in report["error"]


def test_resources_purges_no_key(machine):
    machine.write("ssh/keys", "ssh-rsa A rescue\nssh-rsa B mine\n")
    code = "resources { 'ssh_authorized_key': purge => true } ssh_authorized_key { 'mine': type => rsa, key => 'B' }"
    assert machine.apply(DEFAULTS + code)["status"] == "unchanged"
