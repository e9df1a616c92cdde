"""pip and gem, the real ones, installing made-up packages into the test's own folder."""

import subprocess
import sys
import zipfile

import pytest


def make_wheel(folder, version):
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"demo_tool-{version}-py3-none-any.whl", "w") as wheel:
        info = f"demo_tool-{version}.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: demo-tool\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


def ensured(report):
    return [(event["previous"], event["desired"]) for each in report["resources"] for event in each["events"]]


@pytest.mark.slow
def test_pip_installs_upgrades_and_removes(machine):
    subprocess.run([sys.executable, "-m", "venv", machine.root / "venv"], check=True)
    for version in ("1.0", "1.5", "2.0"):
        make_wheel(machine.root / "wheels", version)
    code = """package { 'Demo_Tool': ensure => '%s', provider => pip, command => '@ROOT@/venv/bin/pip',
      install_options => ['--no-index', '--no-cache-dir', {'--find-links' => '@ROOT@/wheels'}] }"""
    machine.converge(code % ">=1.1,<2")
    assert ensured(machine.converge(code % "latest")) == [("1.5", "2.0")]
    assert ensured(machine.converge(code % "absent")) == [("2.0", "absent")]


def test_gem_installs_from_a_file_and_removes(machine, monkeypatch):
    for name in ("GEM_HOME", "GEM_PATH", "HOME"):
        monkeypatch.setenv(name, str(machine.root / "gems"))
    machine.lend("gem", "ruby")
    specification = "s.name = 'demo'; s.version = '1.2.3'; s.summary = 'x'; s.authors = ['x']; s.files = ['spec']"
    machine.write("spec", f"Gem::Specification.new {{ |s| {specification} }}")
    subprocess.run(["gem", "build", "-q", "spec"], cwd=machine.root, check=True, capture_output=True)
    code = """package { 'demo': ensure => '%s', provider => gem, source => '@ROOT@/demo-1.2.3.gem',
      install_options => '--local' }"""
    machine.converge(code % "~> 1.2")
    assert machine.apply(code % "latest")["status"] == "unchanged"
    assert ensured(machine.apply(code % "absent")) == [("1.2.3", "absent")]
    assert not (machine.root / "gems/gems/demo-1.2.3").exists()
