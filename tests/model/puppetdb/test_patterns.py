import pytest

from muster_model.errors import Refused
from muster_model.puppetdb import patterns


def test_a_simple_pattern_on_short_texts_still_runs_out_of_time(monkeypatch):
    monkeypatch.setattr(patterns, "PATTERN_SECONDS", 0)
    search = patterns.searcher("|".join(["a*a*[bc]", *"defghijk"]))
    assert (search("aab"), search("aaa")) == (True, False)
    with pytest.raises(Refused, match="takes too long"):
        any(search("a" * 100) for _ in range(10**6))
