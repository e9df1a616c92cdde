import pytest

from tests.support.applying import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)
