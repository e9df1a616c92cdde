from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from muster_proto.amqp.broker import Broker
from muster_proto.errors import Refused
from muster_proto.runtime.settings import load_settings
from muster_proto.runtime.storage import exclusive_lock, read_record, write_record


@dataclass(frozen=True)
class Example:
    count: int = 1
    seconds: float = 1.0
    on: bool = False
    folder: Path | None = None
    facts: Mapping[str, str] = field(default_factory=dict)
    broker: Broker = field(default_factory=Broker)


def load(tmp_path, content, variables=None, **flags):
    (tmp_path / "a.toml").write_bytes(content)
    return load_settings(Example, tmp_path / "a.toml", variables or {}, **flags)


def test_flags_win_over_variables_and_variables_over_the_file(tmp_path):
    content = b"\xef\xbb\xbfcount = 2\r\nseconds = 3\r\nfolder = 'here'\r\n[facts]\r\na = 'b'\r\n"
    variables = {"MUSTER_COUNT": "4", "MUSTER_SECONDS": "5", "MUSTER_ON": "Yes", "MUSTER_BROKER_ADDRESSES": "a:1, b:2"}
    wanted = Example(6, 5.0, True, tmp_path / "here", {"a": "b"}, Broker(("a:1", "b:2")))
    assert load(tmp_path, content, variables, count=6, seconds=None) == wanted
    assert load(tmp_path, b"") == Example()


@pytest.mark.parametrize(
    ("content", "variables", "message"),
    [
        (b"cuont = 1", {}, r"a\.toml: there is no setting cuont"),
        (b"count = true", {}, r"a\.toml: count must be a whole number"),
        (b"seconds = nan", {}, "zero or more"),
        (b"broker = 1", {}, "broker must be a table"),
        (b"[broker]\naddresses = 'a:1'", {}, "broker.addresses must be a list"),
        (b"[broker]\naddresses = ['a:b']", {}, "not an address"),
        (b"\ncount = ", {}, r"a\.toml: "),
        (b"\xff\xfe", {}, "not UTF-8"),
        (b"", {"MUSTER_ON": "perhaps"}, "MUSTER_ON must be true or false"),
    ],
)
def test_a_bad_setting_is_named_with_its_place(tmp_path, content, variables, message):
    with pytest.raises(Refused, match=message):
        load(tmp_path, content, variables)


def test_stored_state_from_a_newer_release_is_refused(tmp_path):
    write_record(tmp_path / "state", 2, {})
    with pytest.raises(Refused, match="newer muster"):
        read_record(tmp_path / "state", 1)


def test_two_services_cannot_share_a_folder(tmp_path):
    with (
        exclusive_lock(tmp_path, "agent"),
        pytest.raises(Refused, match="Another agent"),
        exclusive_lock(tmp_path, "agent"),
    ):
        pass
