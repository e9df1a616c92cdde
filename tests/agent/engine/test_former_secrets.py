import hashlib
import json

import msgspec
import pytest

from muster_agent.backups import list_backups
from muster_agent.engine.run import apply_catalog
from muster_agent.errors import ResourceError
from muster_agent.machine.system import System
from tests.support.catalogs import FACTS

SECRET = "Zq81topsecret"
PLAIN = "user=app\nauth=peer\n"


def resource(kind, title, **parameters):
    return {"type": kind, "title": title, "tags": [], "kind": "compilable_type", "parameters": parameters}


@pytest.fixture
def path(site):
    return str(site.root / "app.conf")


@pytest.fixture
def run(site):
    """Gives all that a run said. Each run reads its state from disk, as after a restart."""

    def apply(*resources, secrets=(), noop=False):
        site.settings = type(site.settings)(str(site.vardir), noop=noop, show_diff=True)
        result = apply_catalog({"resources": list(resources), "edges": []}, site.settings, FACTS, secrets=secrets)
        assert result.refusal is None
        return msgspec.json.encode([result.resources, result.logs]).decode()

    return apply


def concat(path, *contents):
    fragments = [resource("Concat_fragment", str(n), target=path, content=text) for n, text in enumerate(contents)]
    return [resource("Concat_file", path), *fragments]


def setting(path, title, name, value):
    return resource("Ini_setting", title, path=path, setting=name, value=value)


WRITERS = {
    "file": lambda path: [resource("File", path, content=f"user=app\npassword={SECRET}\n")],
    "sensitive": lambda path: [resource("File", path, content={"__ptype": "Sensitive", "__pvalue": SECRET})],
    "line": lambda path: [resource("File_line", "a", path=path, line=f"password={SECRET}")],
    "setting": lambda path: [setting(path, "a", "password", SECRET)],
    "fragment": lambda path: concat(path, "user=app\n", f"password={SECRET}\n"),
}
REMOVERS = {
    "file": lambda path: [resource("File", "another title", path=path, content=PLAIN, backup="puppet")],
    "absent": lambda path: [resource("File", path, ensure="absent", backup="puppet")],
    "setting": lambda path: [setting(path, "b", "password", "none")],
    "concat": lambda path: concat(path, PLAIN),
}


@pytest.mark.parametrize("remover", REMOVERS)
@pytest.mark.parametrize("writer", WRITERS)
def test_neither_a_secret_nor_its_checksum_shows_when_it_is_taken_out(site, run, path, writer, remover):
    site.files({"app.conf": ""})
    said = run(*WRITERS[writer](path), secrets=[SECRET])
    assert SECRET in site.text("app.conf")
    checksum = hashlib.sha256(site.text("app.conf").encode()).hexdigest()
    said += run() + run(*REMOVERS[remover](path), noop=True) + run(*REMOVERS[remover](path))
    said += json.dumps([backup.listed_digest for backup in list_backups(str(site.vardir))])
    assert '"changed"' in said
    assert SECRET not in said
    assert checksum not in said
    assert not any(SECRET in state.read_text() for state in site.vardir.glob("*.json"))


def test_diffs_come_back_once_the_secret_is_gone(run, path):
    run(*WRITERS["file"](path), secrets=[SECRET])
    run(resource("File", path, content=PLAIN))
    assert "-auth=peer" in run(resource("File", path, content="user=app\n"))


def test_an_ordinary_change_beside_a_secret_is_shown(run, path):
    secret = setting(path, "a", "password", SECRET)
    run(resource("File", path, ensure="file", mode="0600"), secret, setting(path, "b", "port", "80"), secrets=[SECRET])
    said = run(resource("File", path, mode="0640"), secret, setting(path, "b", "port", "81"), secrets=[SECRET])
    assert "from 0600 to 0640" in said
    assert "from 80 to 81" in said


def test_with_a_damaged_memory_no_content_is_shown(site, run, path):
    run(*WRITERS["file"](path), secrets=[SECRET])
    (site.vardir / "secret-places.json").write_text("{")
    said = run(resource("File", path, content=PLAIN))
    assert "is damaged" in said
    assert SECRET not in said


def test_the_output_of_a_command_that_was_given_a_secret_is_hidden(run):
    command = f"/bin/echo {SECRET} | /usr/bin/tr a-z A-Z; exit 1"
    said = run(resource("Exec", "login", command=command, provider="shell"), secrets=[SECRET])
    assert "exited with 1" in said
    assert SECRET.upper() not in said


def test_what_a_deferred_function_makes_of_decrypted_text_is_hidden(run):
    message = {"__ptype": "Deferred", "name": "upcase", "arguments": [SECRET]}
    said = run(resource("Notify", "a", message=message), secrets=[SECRET])
    assert "[redacted]" in said
    assert SECRET.upper() not in said


def test_a_failed_command_of_any_type_hides_its_output_if_it_was_given_a_secret():
    system = System()
    system.secrets.add(SECRET)
    command = ["sh", "-c", "tr a-z A-Z; exit 1"]
    with pytest.raises(ResourceError, match=r"\[output redacted\]$"):
        system.run(command, input=SECRET, check=True)
    with pytest.raises(ResourceError, match=r"PUBLIC$"):
        system.run(command, input="public", check=True)
