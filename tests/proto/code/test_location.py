import json

import pytest

from muster_proto.code.location import CodeLocation, find_code
from muster_proto.errors import Refused
from tests.support.shop import write_shop


def test_the_output_of_r10k_gives_an_environment_for_each_folder(tmp_path):
    for name in ("production", "feature_x"):
        write_shop(tmp_path / name, {".r10k-deploy.json": json.dumps({"name": name, "deploy_success": True})})
    assert [code.environment for code in find_code(str(tmp_path), None, None)] == ["feature_x", "production"]
    assert [code.environment for code in find_code(str(tmp_path / "feature_x"), None, None)] == ["feature_x"]
    (tmp_path / "feature_x/.r10k-deploy.json").write_text('{"name": "feature_x", "deploy_success": false}')
    with pytest.raises(Refused, match="r10k did not finish"):
        find_code(str(tmp_path / "feature_x"), None, None)


def test_patterns_to_ignore_join_the_repos_own_in_the_snapshot_alone(tmp_path):
    listed = write_shop(tmp_path, {".muster-validate-ignore": "old/"}) / ".muster-validate-ignore"
    with CodeLocation(str(tmp_path), "production").read([], ignore=["*.erb"]) as (folder, _):
        (batch,) = folder.batches([folder.index.files[listed.name].digest])
    assert list(batch.values()) == [b"old/\n*.erb\n"]
    assert listed.read_text() == "old/"
