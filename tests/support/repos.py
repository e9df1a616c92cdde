"""Small control repos on disk, for tests of Hiera, validation and the commands that compile."""

import json
import textwrap

from muster_language.code.node import Node
from muster_language.code.settings import Settings
from muster_language.code.tree import FolderTree
from muster_language.compiler import Compiler

FACTS = {"kernel": "Linux", "os": {"family": "Debian", "release": {"major": "12"}}, "uptime": 5}
HIERARCHY = """
    version: 5
    hierarchy:
      - {name: High, path: high.yaml}
      - {name: Low, paths: [middle.yaml, low.yaml]}
"""


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
    return folder


class Repo:
    """`high`, `middle` and `low` are the data files of HIERARCHY."""

    def __init__(self, folder, compiler: Compiler, files=None, settings=None, **data):
        data = {f"data/{name}.yaml": text for name, text in data.items()}
        self.folder = write_files(folder, {"hiera.yaml": HIERARCHY, **data, **(files or {})})
        self.environment = compiler.environment(FolderTree(folder), settings or Settings())

    def evaluate(self, code, facts=FACTS):
        with self.environment.session(Node("web1.example.com", facts)) as session:
            return session.evaluate(code)

    def lookup(self, key, merge=None):
        with self.environment.session(Node("web1.example.com", FACTS)) as session:
            return session.call("lookup", [key, None, merge, "not found"])

    def compile(self, facts=FACTS):
        return self.environment.compile(Node("web1.example.com", facts))


RECORDING_PROCESSOR = """
    Puppet::Reports.register_report(:record) do
      def process
        path = File.join(Puppet[:confdir], "#{report_name}-#{host}-#{time.to_f}.json")
        Puppet::FileSystem.replace_file(path) { |file| file.write(to_data_hash.to_json) }
      end
    end
    """


def recorded_reports(confdir, node, processor="record"):
    """What `RECORDING_PROCESSOR` has seen of a node, oldest first."""
    return [json.loads(path.read_text()) for path in sorted(confdir.glob(f"{processor}-{node}-*.json"))]
