"""Plants secrets, puts them to every careless use, and searches for them wherever they don't belong."""

import base64
import html
import re
from contextlib import closing, suppress

import httpx
import pytest
import zstandard

from muster_orchestrator.puppetdb.entities import ENTITIES
from tests.support import vault
from tests.support.eyaml import KeyPair
from tests.support.fleet import eventually
from tests.support.repos import write_files

NODE = "node1.example.com"
SECRETS = {"eyaml": "planted7eyaml7secret", "rotated": "rotated9eyaml9secret", "deferred": vault.SECRET}
SECRETS["converted"] = "converted5hiera5secret"
SITE = """
    $root = $facts['sandbox']
    $plain = lookup('password')
    $vault = {field => password, address => 'ADDRESS', token_file => 'TOKEN'}
    $late = Deferred('muster::vault_lookup', ['kv/db', $vault])
    if $facts['fault'] == 'compile' { fail("cannot use ${plain}") }
    if $facts['fault'] == 'type' { assert_type(Integer, $plain) }
    if $facts['fault'] == 'ruby' { inline_template('<%= raise @plain %>') }
    if $facts['fault'] == 'graph' { notify { 'lost': require => File["/${plain}"] } }
    warning("the password is ${plain}")
    file { "${root}/plain": content => "password = ${plain}\\n" }
    file { "${root}/sensitive": content => Sensitive($plain) }
    file { "${root}/named-${plain}": content => file("/absent/${plain}", '/dev/null') }
    file { "${root}/deferred": content => $late }
    file { "${root}/escaped": content => inline_template('<%= [@plain].pack("m0") + @plain.unpack1("H*") %>') }
    $token = lookup('token')
    file { "${root}/unwrapped": content => inline_template('token=<%= @token.unwrap %>') }
    notify { "about ${plain}": message => $plain }
    exec { "echo ${plain}": path => '/bin', logoutput => true }
    exec { 'fails': command => "cat ${root}/plain ${root}/deferred; false", provider => shell, path => '/bin' }
    @@notify { "exported ${plain}": message => $plain }
"""
EMPTIED = """
    ['plain', 'sensitive', 'escaped', 'unwrapped'].each |$name| {
      file { "${facts[sandbox]}/${name}": content => 'none' }
    }
"""


def unpacked(content):
    """The content, and what each zstd frame in it holds."""
    yield content
    for frame in re.finditer(re.escape(zstandard.FRAME_HEADER), content):
        with suppress(zstandard.ZstdError):
            yield zstandard.ZstdDecompressor().decompressobj().decompress(content[frame.start() :][: 2**20])


def spellings(secret):
    """In base64, it depends on where in a group of three bytes the secret starts."""
    text = secret.encode()
    return [text, text.hex().encode(), *(base64.b64encode(text[skip:])[:20] for skip in range(3))]


def found_in(places):
    return sorted(
        {
            (place, name, text[max(at - 80, 0) : at + 40])
            for place, content in places.items()
            for text in unpacked(content)
            for name, secret in SECRETS.items()
            for spelling in spellings(secret)
            if (at := text.find(spelling)) >= 0
        }
    )


def files_under(*folders):
    files = {}
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        with suppress(FileNotFoundError):
            files[str(path)] = path.read_bytes().rstrip(b"\0")
    return files


def replies(fleet, web):
    """Of every route of the API that reads, each PuppetDB entity, and each page that the dashboard links to."""
    paths = [f"/pdb/query/v4?query={entity} {{}}" for entity in ENTITIES]
    for path, methods in web.get("/api/v1/openapi.json").json()["paths"].items():
        if "get" in methods:
            listing, numbered, _ = path.partition("/{number}")
            numbers = [each["id"] for each in web.get(listing).json()["items"]] if numbered else [0]
            paths += [path.format(name=NODE, number=number) for number in numbers]
    found = {path: web.get(path).content for path in paths}
    waiting, shapes = {"/"}, {"/"}
    while waiting:
        page = web.get(path := waiting.pop())
        assert page.status_code == 200, path
        found[path] = page.content
        for link in map(html.unescape, re.findall(r'href="(/(?!static|sign)[^"#]*)', page.text)):
            if (shape := re.sub("=[^&]*", "", link)) not in shapes:
                shapes.add(shape)
                waiting.add(link)
    return found | {url: web.get(url).content for url in fleet.get("/status")["metrics"]}


@pytest.fixture
def web(fleet):
    with closing(fleet.client()) as operator, httpx.Client(base_url=operator.config.url, trust_env=False) as client:
        client.timeout = 120
        client.post("/sign-in", data={"token": operator.config.token}, headers={"Origin": operator.config.url})
        client.headers["Authorization"] = f"Bearer {operator.config.token}"
        yield client


@pytest.fixture
def code(fleet, tmp_path):
    keys = KeyPair()
    write_files(tmp_path, {"key.pem": keys.pem, "token": "the-token"})
    options = f"options: {{pkcs7_private_key: {tmp_path}/key.pem}}"
    hiera = f"version: 5\nhierarchy: [{{name: S, lookup_key: eyaml_lookup_key, path: s.eyaml, {options}}}]"
    with vault.running_vault() as address:
        site = SITE.replace("ADDRESS", address).replace("TOKEN", f"{tmp_path}/token")
        files = {"hiera.yaml": hiera, "manifests/site.pp": site}
        data = f"token: {SECRETS['converted']}\nlookup_options: {{token: {{convert_to: Sensitive}}}}\npassword: "
        yield lambda name: write_files(
            tmp_path / name, {**files, "data/s.eyaml": data + keys.encrypt(SECRETS[name].encode())}
        )
    fleet.set_facts(NODE)
    fleet.deploy(fleet.code)


def test_planted_secrets_reach_their_node_and_nothing_else(broker, fleet, holder, web, code, tmp_path):
    def run():
        job = fleet.post("/jobs", {"target": NODE})["id"]
        eventually(lambda: fleet.get(f"/jobs/{job}")["state"] != "running")
        return fleet.get(f"/jobs/{job}/nodes")["items"][0]

    with holder.tap(NODE) as queue:
        fleet.deploy(code("eyaml"))
        assert run()["changed"] >= 6
        assert {name for _, name, _ in found_in(files_under(fleet.sandbox(NODE)))} == SECRETS.keys() - {"rotated"}
        for name in ("plain", "sensitive", "deferred"):
            with (fleet.sandbox(NODE) / name).open("a") as file:
                file.write("drift\n")
        assert run()["drift"] >= 3
        places = {"plan": fleet.muster("plan", code("rotated"), status=None).stdout.encode()}
        assert b"[hidden]" in places["plan"]
        for fault in ("compile", "type", "ruby", "graph"):
            fleet.set_facts(NODE, fault=fault)
            assert "site.pp" in run()["error"]
        fleet.set_facts(NODE)
        fleet.deploy(code("rotated"))
        assert run()["changed"] >= 3
        emptied = write_files(tmp_path / "emptied", {"manifests/site.pp": EMPTIED})
        places["emptying plan"] = fleet.muster("plan", emptied, status=None).stdout.encode()
        fleet.deploy(emptied)
        assert run()["changed"] == 4
        stored = files_under(broker.node.folder)
        assert any(b"CatalogAnswer" in content for content in stored.values())
        places |= stored | {f"message {number}": body for number, body in enumerate(holder.take(queue))}
    places |= replies(fleet, web)
    assert f"/nodes/{NODE}/catalog" in places
    places |= files_under(*(fleet.folder / name for name in ("logs", "orchestrator", "workers")))
    places |= files_under(broker.processes.path.parent / "logs")
    # The deployed code holds the plain Hiera data that becomes Sensitive.
    assert [found for found in found_in(places) if found[1] != "converted" or "/workers/" not in found[0]] == []
    own = found_in(files_under(fleet.agent_folder(NODE)))
    assert "deferred" not in {name for _, name, _ in own}


def test_the_search_finds_a_secret_that_is_only_compressed_or_encoded():
    text = f"{'filler ' * 50}{SECRETS['eyaml']}".encode()
    forms = {"zstd": b"head" + zstandard.compress(text * 9) + b"tail", "base64": base64.b64encode(text)}
    assert {place for place, _, _ in found_in(forms)} == set(forms)
