import pytest

from tests.support.postgres import running_postgres
from tests.support.repos import write_files

COUNTING = """
exec { 'count': command => "/bin/sh -c 'echo >> ${facts['sandbox']}/runs'" }
"""


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="module")
def counting_code(tmp_path_factory):
    """Each run adds a line to `runs` in its node's sandbox."""
    return write_files(tmp_path_factory.mktemp("code"), {"manifests/site.pp": COUNTING})
