import pytest

from muster_language.code.node import Node
from muster_language.code.tree import FolderTree
from muster_language.compiler import Compiler

FACTS = {"networking": {"fqdn": "dummy.fqdn.net"}, "os": {"release": {"major": "12"}, "family": "Debian"}, "uptime": 5}


@pytest.fixture
def session(tmp_path):
    with Compiler() as compiler, compiler.environment(FolderTree(tmp_path)).session(Node("web", FACTS)) as opened:
        yield opened
