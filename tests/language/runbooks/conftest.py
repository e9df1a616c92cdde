import pytest

from muster_language import Compiler
from tests.support.rehearsal import Rehearsal


@pytest.fixture(scope="module")
def compiler():
    with Compiler() as opened:
        yield opened


@pytest.fixture
def rehearsal(tmp_path, compiler):
    made = Rehearsal(tmp_path, compiler)
    made.write({"tasks/echo.sh": "", "files/motd": "hello\n", "files/tree/sub/x": "x", "scripts/go.sh": ""})
    return made
