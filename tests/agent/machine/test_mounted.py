import json
from dataclasses import dataclass

import pytest

from muster_agent.engine.run import apply_catalog
from muster_orchestrator.mounts.server import FileServer, NodeMounts
from tests.support.repos import write_files


@pytest.fixture
def mounts(tmp_path_factory):
    root = tmp_path_factory.mktemp("mounts")
    write_files(root, {"fileserver.conf": f"[p]\npath {root}/p", "p/key": "hush\n"})
    return NodeMounts(FileServer(root / "fileserver.conf"), "web")


def test_a_fragment_from_a_mount_makes_its_file_secret(site, mounts):
    path = str(site.root / "joined")
    resources = [
        {"type": "Concat_file", "title": path},
        {"type": "Concat_fragment", "title": "a", "parameters": {"target": path, "content": "plain\n"}},
        {"type": "Concat_fragment", "title": "b", "parameters": {"target": path, "source": "puppet:///p/key"}},
    ]
    report = apply_catalog({"resources": resources}, site.settings, {}, mounts=mounts)
    assert site.text("joined") == "plain\nhush\n"
    assert "plain" not in json.dumps(report.to_json())


def test_content_that_is_not_what_was_described_is_not_written(site, mounts):
    @dataclass(frozen=True)
    class Changing(NodeMounts):
        def content(self, path):
            yield b"half"

    site.files({"key": "old"})
    catalog = site.compile("file { '@/key': source => 'puppet:///p/key' }").catalog
    report = apply_catalog(catalog, site.settings, {}, mounts=Changing(mounts.server, "web"))
    assert "changed while it was read" in report.error
    assert site.text("key") == "old"
