"""Compiles small control repos for tests."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from muster_language.code.node import Node
from muster_language.code.settings import Settings
from muster_language.code.tree import FolderTree
from muster_language.compiler import Compiler
from muster_language.errors import PuppetError

FACTS = {"os": {"family": "Debian", "release": {"major": "12"}}, "kernel": "Linux", "uptime": 5}


def write_files(root, files):
    for name, text in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


@contextmanager
def environment_of(code, files=None, **settings):
    with tempfile.TemporaryDirectory() as root, Compiler() as compiler:
        write_files(root, {"manifests/site.pp": code} | (files or {}))
        yield compiler.environment(FolderTree(root), Settings(**settings))


def compiled(code, files=None, *, node=None, inventory=None, **settings):
    with environment_of(code, files, **settings) as environment:
        return environment.compile(node or Node("web1.example.com", FACTS), inventory)


def by_reference(result):
    """The resources after the three that every catalog starts with."""
    return {f"{each['type']}[{each['title']}]": each for each in result.catalog["resources"][3:]}


def parameters(code, files=None, **options):
    return {ref: each.get("parameters", {}) for ref, each in by_reference(compiled(code, files, **options)).items()}


def message(code, files=None, **options):
    """The message of Notify[it]."""
    return parameters(code, files, **options)["Notify[it]"].get("message")


def refusal(code, files=None, **options):
    with pytest.raises(PuppetError) as caught:
        compiled(code, files, **options)
    return str(caught.value)
