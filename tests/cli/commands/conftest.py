import pytest

from tests.support import commands
from tests.support.repos import write_files

FILES = {
    "hiera.yaml": """
        version: 5
        hierarchy:
          - {name: Roles, paths: ['%{trusted.extensions.pp_role}.yaml', '%{::tier}.yaml']}
          - {name: Common, path: common.yaml}
    """,
    "data/common.yaml": "ports: [22]\npassword: hunter2\nlookup_options: {password: {convert_to: Sensitive}}",
    "data/web.yaml": "ports: [80]",
    "manifests/site.pp": """\
        $tier = 'web'
        notify { "on ${trusted['certname']}": message => $facts['kernel'] }
        if $facts['broken'] { fail('on purpose') }
        if $facts['looped'] { notify { 'a': } -> notify { 'b': } -> Notify['a'] }
    """,
    "facts/a.json": '{"kernel": "Linux", "clientcert": "a.example.com"}',
    "facts/b.yaml": "kernel: FreeBSD\nlooped: true",
}


@pytest.fixture
def muster(tmp_path, monkeypatch):
    """The command, run in a small control repo."""
    monkeypatch.chdir(write_files(tmp_path, FILES))
    return commands.muster
