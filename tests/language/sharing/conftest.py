import pytest

from tests.support.sharing import Pair


@pytest.fixture(scope="module")
def kept_pair(tmp_path_factory):
    with Pair(tmp_path_factory.mktemp("pair")) as pair:
        yield pair
