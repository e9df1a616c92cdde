import hashlib

import pytest

from muster_agent.engine.run import apply_catalog
from muster_model.errors import Refused

FILES = {"a": "held", "b": "new", "c": "large", "d": "changed", "e": "last"}
BY_DIGEST = {hashlib.sha256(text.encode()).hexdigest(): text for text in FILES.values()}


class Orchestrator:
    """It notes each call, with the texts that were asked for."""

    def __init__(self, most=100):
        self.calls, self.most = [], most

    def content(self, digest):
        self.calls.append(BY_DIGEST[digest])
        return iter(letter.encode() for letter in BY_DIGEST[digest])

    def small_contents(self, digests):
        texts = [BY_DIGEST[digest] for digest in digests]
        self.calls.append(texts)
        return [None if text == "large" else text.encode() for text in texts[: self.most]]


class Older(Orchestrator):
    def small_contents(self, digests):
        raise Refused("There is no such route")


class Garbling(Orchestrator):
    def small_contents(self, digests):
        return [b"garbled"] * len(digests)


def copy_tree(site, orchestrator):
    site.module({f"m/files/d/{name}": text for name, text in FILES.items()})
    site.files({"d/a": "held", "d/d": "drifted"})
    compiled = site.compile("file { '@/d': source => 'puppet:///modules/m/d', recurse => true, show_diff => false }")
    for status in ("changed", "unchanged"):
        report = apply_catalog(compiled.catalog, site.settings, {}, sources=compiled.sources, fetch=orchestrator)
        assert report.status == status, report.error
    assert {name: site.text(f"d/{name}") for name in FILES} == FILES
    return orchestrator.calls


def test_the_files_that_a_node_lacks_come_in_one_batch_and_a_large_one_alone(site):
    assert copy_tree(site, Orchestrator()) == [["new", "large", "changed", "last"], "large"]


def test_what_a_full_batch_left_out_leads_the_next(site):
    assert copy_tree(site, Orchestrator(2)) == [["new", "large", "changed", "last"], "large", ["changed", "last"]]


@pytest.mark.parametrize("orchestrator", [Older, Garbling])
def test_files_are_fetched_alone_when_their_batch_is_refused_or_wrong(site, orchestrator):
    assert copy_tree(site, orchestrator()) == ["new", "large", "changed", "last"]
