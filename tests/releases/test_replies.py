"""The API says of each release's database what that release said. The fixture of 0.1.0 has no such replies."""

import json
import tarfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.settings import Settings
from tests.releases.replies import api, holds, replies

FIXTURES = [path for path in sorted(Path(__file__).parent.glob("*.tar.xz")) if path.name != "0.1.0.tar.xz"]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def test_its_database_gives_the_same_replies(fixture, tmp_path, monkeypatch):
    with tarfile.open(fixture) as files:
        notes = json.load(files.extractfile("./notes.json"))
        with tarfile.open(fileobj=files.extractfile("./backup.tar")) as backup:
            for member in backup:
                (tmp_path / member.name).write_bytes(backup.extractfile(member).read())
    monkeypatch.setattr(time, "time", lambda: notes["made_at"])
    with closing(bootstrap(Settings(state_dir=tmp_path))) as context, api(context, notes["token"]) as client:
        now = replies(client, notes["replies"])
    assert now["/jobs/2/results"]["items"][0]["value"] == {"stdout": "up 3 days"}
    for route, then in notes["replies"].items():
        assert holds(now[route], then), (route, now[route], then)
