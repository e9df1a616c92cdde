import orjson
import pytest

from muster_orchestrator.code.push_events import check_signature, pushed_branches
from muster_orchestrator.webhooks import signature
from muster_proto.errors import Refused, Unauthenticated

CLOUD = [
    {"new": {"type": "branch", "name": "production"}, "old": None},
    {"new": {"type": "tag", "name": "v1"}},
    {"new": None, "old": {"type": "branch", "name": "gone"}},
]


@pytest.mark.parametrize(
    ("event", "branches"),
    [
        ({"ref": "refs/heads/feature/x"}, ["feature/x"]),
        ({"ref": "refs/tags/v1"}, []),
        ({"changes": [{"ref": {"id": "refs/heads/a"}}, {"ref": {"id": "refs/tags/b"}}]}, ["a"]),
        ({"push": {"changes": CLOUD}}, ["production", "gone"]),
        ({"zen": "a ping"}, []),
        ({"ref": None, "changes": {"title": "a pull request's edit"}}, []),
        ({"ref": "refs/heads/a\nb"}, []),
    ],
)
def test_the_branches_of_each_servers_event_are_found(event, branches):
    assert pushed_branches(orjson.dumps(event)) == branches


@pytest.mark.parametrize("body", [b"", b"[]", b"payload=%7B%7D", b'{"ref": "\xff"}'])
def test_a_body_that_is_no_json_object_is_refused(body):
    with pytest.raises(Refused, match="JSON object"):
        pushed_branches(body)


@pytest.mark.parametrize("header", ["x-hub-signature", "x-hub-signature-256"])
def test_either_signature_header_proves_only_its_own_body(header):
    check_signature("secret", {header: signature("secret", b"{}")}, b"{}")
    for wrong in (signature("secret", b"{ }"), signature("other", b"{}"), "secret", ""):
        with pytest.raises(Unauthenticated):
            check_signature("secret", {header: wrong}, b"{}")
