"""What `muster doctor` says of eyaml keys, git's credentials and r10k."""

import os
import pwd
import subprocess

import pytest

from muster.doctor.eyaml import check_eyaml
from muster.doctor.git import check_git
from muster_orchestrator.settings import Git
from tests.support.eyaml import KeyPair
from tests.support.repos import write_files

ME = pwd.getpwuid(os.geteuid()).pw_name
HIERARCHY = """
    version: 5
    hierarchy:
      - name: Secrets
        options:
          pkcs7_private_key: "{key}"  # not the public one
          # pkcs7_private_key: /commented/out.pem
      - {{name: In the code, options: {{pkcs7_private_key: keys/own.pem}}}}
      - {{name: By node, options: {{pkcs7_private_key: "/keys/%{{trusted.certname}}.pem"}}}}
"""


@pytest.fixture(scope="module")
def pem():
    return KeyPair().pem


def eyaml_findings(folder, user=ME):
    files = {
        "worker.toml": f'state_dir = "state"\ncompile_user = "{user}"',
        "state/snapshots/versions/abc/code/hiera.yaml": HIERARCHY.format(key=folder / "key.pem"),
    }
    return list(check_eyaml(write_files(folder, files) / "worker.toml"))


@pytest.mark.parametrize(
    ("content", "mode", "status", "words"),
    [
        ("key", 0o640, "ok", "can use"),
        ("key", 0o644, "warning", "every user"),
        ("text", 0o600, "failed", "not an RSA private key"),
        (None, 0, "failed", "not on this host"),
    ],
)
def test_each_eyaml_key_that_the_code_names_is_checked(tmp_path, pem, content, mode, status, words):
    if content:
        (tmp_path / "key.pem").write_bytes(pem if content == "key" else b"no key")
        (tmp_path / "key.pem").chmod(mode)
    (finding,) = eyaml_findings(tmp_path)
    assert (finding.status, words in finding.detail) == (status, True)


def test_an_eyaml_key_must_be_readable_by_the_user_who_compiles(tmp_path, pem):
    (tmp_path / "key.pem").write_bytes(pem)
    (tmp_path / "key.pem").chmod(0)
    (finding,) = eyaml_findings(tmp_path, "nobody")
    assert finding.detail.startswith("nobody, who compiles, can't read")


def test_the_control_repo_must_answer_and_its_installer_must_be_there(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path / "control"], check=True)

    def statuses(repository, *prepare):
        return [(each.check, each.status) for each in check_git(Git(str(repository), prepare=prepare), tmp_path)]

    assert statuses(tmp_path / "control", "true") == [("git", "ok"), ("prepare", "ok")]
    assert statuses(tmp_path / "absent", "absent-r10k") == [("git", "failed"), ("prepare", "failed")]
    assert statuses(tmp_path / "control", "scripts/install") == [("git", "ok")]
