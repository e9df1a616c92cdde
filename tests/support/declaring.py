"""Applies resources that are written out as data, for types whose schemas come with their modules."""

import pytest

from muster_agent.engine.run import apply_catalog


def apply(site, *resources, system=None):
    """Each resource is its type, its title and its parameters."""
    entries = [{"type": kind, "title": title, "parameters": parameters} for kind, title, parameters in resources]
    return apply_catalog({"resources": entries}, site.settings, {}, system=system)


def edited(site, kind, before, parameters):
    """The text that a resource makes of a file, once it is shown that a second run changes nothing."""
    site.files({"f": before})
    resource = (kind, "it", {"path": str(site.root / "f"), **parameters})
    assert apply(site, resource).error is None
    assert apply(site, resource).status == "unchanged"
    return (site.root / "f").read_bytes().decode()


@pytest.fixture
def release(monkeypatch):
    """Makes the native types behave as that release of their modules."""
    return lambda *version: monkeypatch.setattr("muster_agent.types.index.release_defining", lambda *_: version)
