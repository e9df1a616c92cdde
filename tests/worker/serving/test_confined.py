"""What a worker decides about confined environments before and after their code runs."""

import hashlib

import orjson
import pytest

from muster_model.groups import NODE_GROUPS
from muster_model.groups.hierarchy import Hierarchy
from muster_model.reads import ReadSet
from muster_proto.runtime.programs import Account
from muster_proto.wire.packing import compress
from muster_worker.compiling.protocol import Compiled
from muster_worker.compiling.records import RequestFailed
from muster_worker.confining.confinement import CannotConfine, Confinement
from muster_worker.confining.results import check_compiled
from muster_worker.fleet.folders import keep_from_reuse
from muster_worker.fleet.inventory import View
from muster_worker.settings import Settings

CANNOT_CONFINE = "The environment team is confined, and this worker can't confine its code"


@pytest.fixture(autouse=True)
def environments(origin):
    origin.deploy({"manifests/site.pp": "notify { 'production': }"})
    origin.deploy({"manifests/site.pp": "notify { 'team': }"}, "team")
    origin.fleet.confined.append("team*")


def give_groups(origin, **groups):
    document = orjson.dumps(Hierarchy.read(groups).to_json())
    version = origin.fleet.environments[NODE_GROUPS].version = hashlib.sha256(document).hexdigest()
    origin.groups[version] = document


def test_a_node_enters_a_confined_environment_neither_by_asking_nor_by_a_fact(origin, worker, node):
    give_groups(origin, team={"rule": "facts.team = yes_please", "environment": "team"})
    assert node.ask(worker, environment="team") == "failed"
    assert "web1.example.com can't enter it by asking or by a fact" in node.answer.failure.message
    node.facts = {"team": "yes_please"}
    assert node.ask(worker) == "failed"
    assert "can't enter it" in node.answer.failure.message
    node.facts = {}
    assert (node.ask(worker), node.notices) == ("compiled", ["production"])


def test_nor_does_it_leave_one(origin, worker, node):
    give_groups(
        origin,
        team={"pinned": ["web1.example.com"], "environment": "team"},
        out={"rule": "facts.way = out", "environment": "production", "environment_trumps": True},
    )
    assert node.ask(worker, environment="production") == "failed"
    assert CANNOT_CONFINE in node.answer.failure.message
    node.facts = {"way": "out"}
    assert node.ask(worker) == "failed"
    assert "belongs to the confined environment team" in node.answer.failure.message


def test_confined_code_is_never_given_the_copy_of_an_answer_that_other_code_got(origin, worker):
    worker.state.at_least(0)
    for view in (View(), View(confined="team"), View(confined="team_b")) * 2:
        worker.inventory.rows(("exported", "Host"), view)
    assert origin.questions == 3


def test_a_folder_that_confined_code_could_read_becomes_no_other_version(origin, worker):
    folder = worker.snapshots.get(origin.store({"a": "planned"})).folder
    keep_from_reuse(folder)
    worker.snapshots.get(origin.store({"a": "another's"}))
    assert (folder / "code/a").read_text() == "planned"


OWN, OTHER = (hashlib.sha256(text).hexdigest() for text in (b"own", b"other"))


@pytest.mark.parametrize(
    ("sources", "changes", "complaint"),
    [
        ({"puppet:///modules/a/b": {"": OTHER}}, {}, "may name only its own files"),
        ({}, {"blobs": [OWN, OTHER]}, "may name only its own files"),
        ({}, {"digest": OTHER}, "does not have the digest"),
        ([], {}, "malformed"),
    ],
)
def test_a_confined_process_is_not_believed(origin, worker, sources, changes, complaint):
    def compiled(sources, **changes):
        document = orjson.dumps({"catalog": {}, "sources": sources})
        usual = {"digest": hashlib.sha256(document).hexdigest(), "document": compress(document), "blobs": [OWN]}
        return Compiled(**usual | changes, exports=b"", secrets=b"", reads=ReadSet(), logs=[], probes=b"")

    snapshot = worker.snapshots.get(origin.store({"modules/a/files/b": "own"}))
    check_compiled(compiled({"puppet:///modules/a/b": {"": OWN}}), snapshot)
    with pytest.raises(RequestFailed, match=complaint):
        check_compiled(compiled(sources, **changes), snapshot)


def test_no_process_starts_whose_listed_paths_would_hold_the_worker_s_keys(tmp_path):
    settings = Settings(state_dir=tmp_path / "state", confined_paths=(tmp_path,))
    with pytest.raises(CannotConfine, match=f"it would read {tmp_path}, and so the worker's own"):
        Confinement(bool, settings, Account(65534, 65534)).start(["true"], str, "team", "")
