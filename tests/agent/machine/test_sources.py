"""A snapshot's links and empty folders reach a node by the listings beside its catalog."""

from muster_agent.engine.run import apply_catalog
from muster_language.code.node import Node
from muster_language.code.tree import SnapshotTree
from muster_language.compiler import Compiler
from muster_proto.code.folder import Folder
from tests.support.linked_files import EXPECTED, found_in, write_linked_code


def test_listed_sources_are_copied_as_puppet_copies_them(site, tmp_path_factory):
    code, out = write_linked_code(tmp_path_factory.mktemp("linked")), tmp_path_factory.mktemp("out")
    folder = Folder(code, "production")
    with Compiler() as compiler:
        compiled = compiler.environment(SnapshotTree.of(code, folder.index)).compile(Node("a", {"sandbox": str(out)}))

    def fetch(digest):
        return next(folder.batches([digest]))[digest]

    report = apply_catalog(compiled.catalog, site.settings, {}, sources=compiled.sources, fetch=fetch)
    assert found_in(out) == EXPECTED
    assert "follow-bad]: the link gone" in report.error
