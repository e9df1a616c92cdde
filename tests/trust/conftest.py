import itertools

import pytest

from tests.support.fleet import running_fleet
from tests.support.members import Member, holding_the_broker
from tests.support.repos import write_files

CODE = {
    "manifests/site.pp": """
        node 'node1.example.com' {
          file { "${facts['sandbox']}/own": source => 'puppet:///modules/private/node1.txt' }
        }
        node default {
          notify { "for ${trusted['certname']}": }
          file { '/nowhere/common': source => "puppet:///modules/shared/${facts['pick'].lest || { 'common.txt' }}" }
        }
    """,
    "modules/private/files/node1.txt": "only for node1\n",
    "modules/shared/files/common.txt": "for all\n",
    "data/common.yaml": "password: only for workers\n",
}


@pytest.fixture(scope="package")
def fleet(broker, tmp_path_factory):
    """worker1 and node1.example.com, which has run once."""
    code = write_files(tmp_path_factory.mktemp("code"), CODE)
    debug = {"log_level": "debug"}
    folder = tmp_path_factory.mktemp("fleet")
    with running_fleet(broker, folder, code, orchestrator=debug, worker=debug, agent=debug) as running:
        running.code = code
        running.run("node1.example.com")
        yield running


@pytest.fixture
def enrol(fleet, tmp_path):
    numbers = itertools.count()
    return lambda name, role="node": Member(fleet, tmp_path / f"member{next(numbers)}", name, role)


@pytest.fixture(scope="package")
def rogue(fleet, tmp_path_factory):
    """A node whose root has gone bad."""
    return Member(fleet, tmp_path_factory.mktemp("rogue"), "rogue.example.com")


@pytest.fixture
def holder(broker, fleet, tmp_path):
    with holding_the_broker(broker, fleet, tmp_path / "holder") as caller:
        yield caller
