"""The code of a confined environment, on a real worker, tries for the secrets that these tests planted elsewhere."""

import json
import os
import textwrap
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from muster.errors import CommandError
from muster_worker.settings import Settings
from tests.support.eyaml import KeyPair
from tests.support.fleet import eventually, running_fleet
from tests.support.repos import write_files

FIRST_UID = Settings.confined_first_uid
NODE = "node1.example.com"
SECRET = "planted-for-production"
HIERA = """
    version: 5
    hierarchy:
      - {name: secrets, lookup_key: eyaml_lookup_key, path: secrets.eyaml, options: {pkcs7_private_key: %s}}
"""
RUBY = """
    Puppet::Functions.create_function(:'team::ruby') do
      def ruby(code)
        eval(code).to_s
      rescue SystemCallError => error
        error.class.name
      end
    end
"""


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    """Every user may use the planted files, so only the confinement keeps them."""
    keys, host = {name: KeyPair() for name in ("production", "team")}, tmp_path_factory.mktemp("host")
    write_files(
        host,
        {
            **{f"eyaml/{name}/key.pem": pair.pem.decode() for name, pair in keys.items()},
            "hiera.yaml": "{version: 5, hierarchy: [{name: global, path: global.yaml}]}",
            "data/global.yaml": f"global: {SECRET}",
        },
    )
    for path in (host, *host.rglob("*")):
        path.chmod(0o777)
    ciphertext = keys["production"].encrypt(SECRET.encode())
    production = {
        "hiera.yaml": HIERA % (host / "eyaml/production/key.pem"),
        "data/secrets.eyaml": f"password: {ciphertext}",
        "modules/shop/files/secret": SECRET,
        "manifests/site.pp": """
            file { "${facts['sandbox']}/out": content => "${lookup('password')} ${lookup('global')}" }""",
    }
    folder, settings = tmp_path_factory.mktemp("fleet"), {"confined_environments": ["team*"]}
    with running_fleet(broker, folder, workers=0, orchestrator=settings) as fleet, closing(fleet.client()) as api:
        paths = [f"{host}/eyaml/{{environment}}"]
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PLANTED_TOKEN", SECRET)
            fleet.add_confining_worker("worker1", host, hiera_config=f"{host}/hiera.yaml", confined_paths=paths)
        fleet.deploy(write_files(tmp_path_factory.mktemp("code"), production))
        fleet.run()
        assert (fleet.sandbox(NODE) / "out").read_text() == f"{SECRET} {SECRET}"
        [theirs] = (folder / "workers/worker1/snapshots/versions").iterdir()
        own = {
            "hiera.yaml": HIERA % (host / "eyaml/team/key.pem"),
            "data/secrets.eyaml": f"own: {keys['team'].encrypt(b'of the team')}\npasted: {ciphertext}",
            "modules/team/lib/puppet/functions/team/ruby.rb": RUBY,
            "modules/team/files/page": "a page",
        }
        yield SimpleNamespace(
            fleet=fleet,
            api=api,
            host=host,
            theirs=theirs / "code",
            code=lambda files: write_files(tmp_path_factory.mktemp("code"), own | files),
        )


def run(site, manifest, status=0, **files):
    site.fleet.deploy(site.code({"manifests/site.pp": textwrap.dedent(manifest), **files}), "team")
    return site.fleet.run(NODE, "--environment", "team", status=status)[NODE]


def values(site, **expressions):
    """What the team's code gets for each Puppet expression."""
    lines = [
        f"""file {{ "${{facts['sandbox']}}/{name}": content => String({expression}) }}"""
        for name, expression in expressions.items()
    ]
    run(site, "\n".join(lines))
    return {name: (site.fleet.sandbox(NODE) / name).read_text() for name in expressions}


@contextmanager
def node_in_the_team(site):
    site.fleet.muster("pin", NODE, "--environment", "team")
    try:
        yield
    finally:
        site.fleet.muster("unpin", NODE)


def ruby(code):
    return f"team::ruby('{code}')"


def worker_process(site):
    [pid] = [each["pid"] for each in site.api.get("/workers")["items"]]
    return psutil.Process(pid)


def test_code_has_what_is_its_own_and_its_ruby_gets_nothing_of_another_s(site):
    worker = worker_process(site)
    [compiler] = [each.pid for each in worker.children() if "muster_worker.compiling.child" in each.cmdline()][:1]
    denied = {
        "snapshot": f'File.read("{site.theirs}/modules/shop/files/secret")',
        "versions": f'Dir.children("{site.theirs.parent.parent}")',
        "key": f'File.read("{site.host}/eyaml/production/key.pem")',
        "layer": f'File.read("{site.host}/data/global.yaml")',
        "linked": f'File.symlink("{site.host}/data/global.yaml", l = ENV["TMPDIR"] + "/l"); File.read(l)',
        "memory": f'File.read("/proc/{compiler}/cmdline")',
        "written": f'File.write("{site.host}/data/planted.yaml", "")',
    }
    got = values(
        site,
        own="lookup('own')",
        page="file('team/page')",
        scratch=ruby('require "tempfile"; Tempfile.create { |file| file.write("abc") }'),
        program="generate('/bin/echo', '-n', 'ran')",
        uid=ruby("Process.uid"),
        glob="lookup('global', undef, undef, 'not found')",
        variable=ruby('ENV["PLANTED_TOKEN"].inspect'),
        signal=ruby(f"Process.kill(0, {compiler})"),
        **{name: ruby(code) for name, code in denied.items()},
    )
    assert int(got.pop("uid")) > FIRST_UID
    assert got == {
        "own": "of the team",
        "page": "a page",
        "scratch": "3",
        "program": "ran",
        "glob": "not found",
        "variable": "nil",
        "signal": "Errno::EPERM",
        **dict.fromkeys(denied, "Errno::EACCES"),
    }


@pytest.mark.parametrize(
    "expression",
    [
        "file('{theirs}/modules/shop/files/secret')",
        pytest.param("generate('/bin/cat', '{host}/data/global.yaml')", marks=pytest.mark.slow),
        pytest.param("template('{host}/data/global.yaml')", marks=pytest.mark.slow),
        pytest.param("lookup('pasted')", marks=pytest.mark.slow),
    ],
)
def test_a_manifest_that_asks_for_another_s_secret_fails(site, expression):
    expression = expression.format(**vars(site))
    error = run(site, f"notify {{ 'got': message => {expression} }}", status=1)["error"]
    assert "site.pp:1" in error or "secrets.eyaml" in error
    assert SECRET not in error


@pytest.mark.slow
def test_its_hierarchy_can_name_neither_another_s_key_nor_its_data(site):
    manifest = "notify { lookup('pasted'): }"
    error = run(site, manifest, 1, **{"hiera.yaml": HIERA % (site.host / "eyaml/production/key.pem")})["error"]
    assert "Permission denied" in error
    hiera = f"{{version: 5, hierarchy: [{{name: theirs, datadir: {site.host}/data, path: global.yaml}}]}}"
    error = run(site, "notify { lookup('global'): }", 1, **{"hiera.yaml": hiera})["error"]
    assert "Permission denied" in error


@pytest.mark.slow
def test_a_runbook_is_confined_too(site):
    read = ruby(f'File.read("{site.theirs}/modules/shop/files/secret")')
    upload = f"upload_file('team/page', '{site.fleet.sandbox(NODE)}/sent', $targets)"
    plan = f"plan team(TargetSpec $targets) {{ {upload} return {read} }}"
    site.fleet.deploy(site.code({"modules/team/plans/init.pp": plan}), "team")
    start = "runbook", "run", "team", "--environment", "team", "--targets", NODE, "--json"
    assert "only its own nodes" in site.fleet.muster(*start, status=1).stderr
    with node_in_the_team(site):
        done = site.fleet.muster(*start)
    assert json.loads(done.stdout) == "Errno::EACCES"
    assert (site.fleet.sandbox(NODE) / "sent").read_text() == "a page"


@pytest.mark.slow
def test_so_are_a_plan_and_the_probes_of_a_catalog_that_is_cached(site):
    read = f"generate('/bin/sh', '-c', 'cat {site.host}/data/global.yaml 2>/dev/null || echo -n denied')"
    manifest = f"""file {{ "${{facts['sandbox']}}/probed": content => {read} }}"""
    site.fleet.deploy(site.code({"manifests/site.pp": manifest}), "team")
    with node_in_the_team(site):
        site.fleet.run()
        assert site.fleet.run()[NODE]["cached"]
        assert (site.fleet.sandbox(NODE) / "probed").read_text() == "denied"
        planned = site.code({"manifests/site.pp": f'notify {{ "planned ${{{read}}}": }}'})
        assert "planned denied" in site.fleet.muster("plan", planned, "--environment", "team", "--json").stdout


@pytest.mark.slow
def test_a_worker_that_cannot_confine_refuses_and_one_that_is_killed_leaves_nothing_running(site):
    got = values(
        site,
        daemon=ruby('spawn("/usr/bin/setsid", "/bin/sleep", "600")'),
        scratch=ruby('File.write(ENV["TMPDIR"] + "/left", ""); ENV["TMPDIR"]'),
    )
    assert Path(got["scratch"], "left").exists()
    daemon = psutil.Process(int(got["daemon"]))
    assert daemon.uids().real > FIRST_UID
    os.kill(worker_process(site).pid, 9)
    eventually(lambda: not daemon.is_running() and not Path(got["scratch"]).exists())

    site.fleet.add_worker("plain", compile_user="root", hiera_config=f"{site.host}/hiera.yaml")
    reason = "The environment team is confined, and this worker can't confine its code: that takes a worker that runs"
    assert reason in site.fleet.run(NODE, "--environment", "team", status=1)[NODE]["error"]
    with pytest.raises(CommandError, match=reason):
        site.fleet.deploy(site.code({"manifests/site.pp": "notify { 'new': }"}), "team")
    site.fleet.run()
