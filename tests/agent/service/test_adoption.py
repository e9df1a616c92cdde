import threading

import pytest

from muster_agent.service.adoption import adopt
from muster_agent.service.settings import Settings
from muster_proto.errors import Refused
from tests.support.repos import write_files


@pytest.mark.parametrize(
    ("names", "chosen", "words"),
    [
        ("", "", "holds 0 certificates"),
        ("a b", "", "Set `name`"),
        ("a", "b", "private_keys/b.pem: No such file"),
        ("a", "", "certificate of a from .*: The key is not"),
    ],
)
def test_an_ssldir_that_cannot_be_adopted_is_refused(tmp_path, names, chosen, words):
    files = {f"{folder}/{name}.pem": "junk" for name in names.split() for folder in ("certs", "private_keys")}
    write_files(tmp_path, {"certs/ca.pem": "junk", **files})
    settings = Settings(orchestrators=(), name=chosen, state_dir=tmp_path / "state")
    with pytest.raises(Refused, match=words):
        adopt(tmp_path, settings, threading.Event())
