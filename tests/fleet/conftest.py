import pytest

from tests.support.fleet import running_fleet
from tests.support.repos import write_files


@pytest.fixture(scope="module")
def small_fleet(broker, tmp_path_factory):
    with running_fleet(broker, tmp_path_factory.mktemp("fleet")) as fleet:
        yield fleet


@pytest.fixture
def deploy(small_fleet, tmp_path_factory):
    """Deploys a site.pp, in which $root is the node's sandbox, with any other files."""

    def deploy(site, files=None, environment="production"):
        files = {"manifests/site.pp": f"$root = $facts['sandbox']\n{site}\n", **(files or {})}
        small_fleet.deploy(write_files(tmp_path_factory.mktemp("code"), files), environment)

    return deploy
