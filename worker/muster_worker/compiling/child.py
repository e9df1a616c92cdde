"""The main program of a compile process. It holds no key, and can ask its parent only about the inventory."""

import gc
import hashlib
import resource
import traceback
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from muster_language.code.tree import SnapshotTree
from muster_language.compiler import Compiler, Environment, collector_paused
from muster_language.errors import PuppetError, RubyKilledError
from muster_language.node import Node
from muster_language.settings import Settings
from muster_model.catalog import CollectedResource
from muster_model.sources import content_digests
from muster_proto.runtime.children import Frame, Pipe, parent_pipe
from muster_proto.wire.packing import compress, pack, unpack
from muster_worker.fleet.folders import read_index

OPEN_ENVIRONMENTS = 8
LOG_LINES = 1000


class ParentInventory:
    def __init__(self, pipe: Pipe) -> None:
        self._pipe = pipe

    def exported(self, type_name: str) -> list[CollectedResource]:
        return self._ask("exported", type_name)

    def query(self, query: str) -> list[Any]:
        return self._ask("query", query)

    def _ask(self, kind: str, text: str) -> list[Any]:
        self._pipe.send({"ask": [kind, text]})
        head, parts = self._pipe.receive()
        if "error" in head:
            raise PuppetError(head["error"])
        return list(unpack(parts[0]))


class Tasks:
    def __init__(self, compiler: Compiler, pipe: Pipe) -> None:
        self._compiler = compiler
        self._pipe = pipe
        self._environment = lru_cache(OPEN_ENVIRONMENTS)(self._open)

    def do(self, task: Frame, tries: int = 3) -> Frame:
        try:
            settings = task.head["settings"]
            settings["basemodulepath"] = tuple(settings["basemodulepath"])
            environment = self._environment(task.head["snapshot"], Settings(**settings))
            if task.head["task"] != "compile":
                return self._validate(environment)
            with collector_paused():
                return self._compile(environment, task)
        except PuppetError as error:
            if isinstance(error, RubyKilledError) and tries > 1:
                return self.do(task, tries - 1)
            return Frame({"error": str(error).encode(errors="replace").decode()}, [])
        except Exception as error:
            # Its text may quote the node's data, so only its kind and its places are passed on.
            trace = "".join(traceback.format_tb(error.__traceback__, -8))
            return Frame({"error": f"The compiler failed with {type(error).__name__}", "trace": trace}, [])

    def _open(self, snapshot: str, settings: Settings) -> Environment:
        tree = SnapshotTree.of(Path(snapshot, "code"), read_index(Path(snapshot)))
        return self._compiler.environment(tree, settings)

    def _compile(self, environment: Environment, task: Frame) -> Frame:
        facts, classification = unpack(task.parts[0]), orjson.loads(task.parts[1])
        node = Node(task.head["node"], facts, task.head["extensions"], **classification)
        compiled = environment.compile(node, ParentInventory(self._pipe))
        catalog = orjson.dumps(compiled.catalog)
        secrets = sorted(compiled.secrets - {""}, key=lambda secret: (-len(secret), secret))
        # The agent must hide the secrets that its catalog holds, and has no business with any other.
        held = [secret for secret in secrets if orjson.dumps(secret)[1:-1] in catalog]
        document = orjson.dumps({"catalog": orjson.Fragment(catalog), "sources": compiled.sources, "secrets": held})
        reads = {name: list(names) for name, names in compiled.reads._asdict().items()}
        head = {
            "digest": hashlib.sha256(document).hexdigest(),
            "blobs": list(content_digests(compiled.sources)),
            "logs": [(message.level, message.text) for message in compiled.messages[:LOG_LINES]],
            "uncacheable": reads["uncacheable"],
        }
        return Frame(head, [compress(document), pack(compiled.exports), pack(reads), pack(secrets)])

    def _validate(self, environment: Environment) -> Frame:
        from muster_language.validation.files import validate_files

        return Frame({"errors": [str(error) for error in validate_files(environment).errors[:LOG_LINES]]}, [])


def main() -> None:
    pipe = parent_pipe()
    with suppress(EOFError), Compiler() as compiler:
        opening = pipe.receive().head
        if memory := opening["memory"]:
            with suppress(ValueError):
                resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        if opening["early"]:
            compiler.prepare()
        tasks = Tasks(compiler, pipe)
        gc.freeze()
        while True:
            head, parts = tasks.do(pipe.receive())
            pipe.send(head, *parts)


if __name__ == "__main__":
    main()
