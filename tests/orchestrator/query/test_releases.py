"""Nodes and workers are picked by their release."""

import pytest

from muster_model.puppetdb.errors import BadQuery
from muster_orchestrator.query.parser import release_matcher

RELEASES = {"old": "0.1.0", "new": "0.10.0", "stock": "Puppet 7.23.0"}


def test_a_node_has_the_release_of_its_last_report(ledger):
    ledger.enrol(*RELEASES, "silent")
    ledger.report("new", release="0.1.0")
    for node, release in RELEASES.items():
        ledger.report(node, release=release)
    assert ledger.select("release < 0.2.0") == ["old"]
    assert ledger.select("release ~ ^Puppet") == ["stock"]
    assert ledger.select("not release = *") == ["silent"]


@pytest.mark.parametrize(
    ("choice", "picked"),
    [("0.1.0", ["0.1.0"]), ("0.1*", ["0.1.0", "0.10.0"]), (">=0.2", ["0.10.0"]), ("!= 0.1.0", ["0.10.0"])],
)
def test_workers_are_picked_by_a_release_a_glob_or_a_comparison(choice, picked):
    assert list(filter(release_matcher(choice), ["0.1.0", "0.10.0"])) == picked


def test_a_choice_of_release_is_one_test():
    with pytest.raises(BadQuery, match="one release"):
        release_matcher("0.1.0 or name = web1")
