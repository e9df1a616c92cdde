from pathlib import Path

import pytest

from muster_language.code.node import Node
from muster_language.code.tree import FolderTree
from muster_language.compiler import Compiler


@pytest.fixture
def environment(tmp_path):
    (tmp_path / "manifests").mkdir()
    (tmp_path / "manifests/site.pp").write_bytes((Path(__file__).parent / "answers/types.pp").read_bytes())
    with Compiler() as compiler:
        yield compiler.environment(FolderTree(str(tmp_path), ()))


@pytest.fixture
def evaluate(environment):
    with environment.session(Node("web.example.com")) as session:
        yield session.evaluate
