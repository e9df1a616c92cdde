from functools import partial

import pytest

from muster_language.compiler import Compiler
from tests.support.repos import Repo


@pytest.fixture
def repo(tmp_path):
    with Compiler() as compiler:
        yield partial(Repo, tmp_path, compiler)
