"""The main program of a compile process. It holds no key, and can ask its parent only about the inventory."""

import gc
import hashlib
import resource
import traceback
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import orjson

from muster_language import (
    Compiler,
    Environment,
    Node,
    PuppetError,
    Results,
    RubyKilledError,
    Settings,
    Sharing,
    SnapshotTree,
    collector_paused,
)
from muster_model.catalog import CollectedResource
from muster_model.report import printable
from muster_model.sharing import Method
from muster_model.snapshot import SnapshotIndex
from muster_model.sources import content_digests
from muster_model.tasks import TaskDefinition
from muster_proto.runtime.children import Pipe, parent_pipe
from muster_proto.wire.packing import compress, pack, unpack
from muster_worker.compiling import protocol
from muster_worker.compiling.probes import changed_probe, pack_probes
from muster_worker.fleet.folders import read_index

OPEN_ENVIRONMENTS = 8
LOG_LINES = 1000
TRIES = 3

ParentPipe = Pipe[protocol.FromProcess, protocol.ToProcess]


class ParentInventory:
    """The rest of the fleet, as the worker answers for it."""

    def __init__(self, pipe: ParentPipe) -> None:
        self._pipe = pipe

    def exported(self, type_name: str) -> list[CollectedResource]:
        return self._ask("exported", type_name)

    def query(self, query: str) -> list[Any]:
        return self._ask("query", query)

    def _ask(self, kind: str, text: str) -> list[Any]:
        self._pipe.send(protocol.InventoryQuestion((kind, text)))
        reply = self._pipe.receive()
        assert isinstance(reply, protocol.InventoryReply)
        if reply.error is not None:
            raise PuppetError(reply.error)
        return list(unpack(reply.rows))


class Tasks:
    """Carries out the worker's tasks, keeping the last few environments open."""

    def __init__(self, compiler: Compiler, pipe: ParentPipe) -> None:
        self._compiler = compiler
        self._pipe = pipe
        self._environment = lru_cache(OPEN_ENVIRONMENTS)(self._open)
        self._results: Results = {}
        self._cache_epoch = 0

    def do(self, task: protocol.Task, tries: int = TRIES) -> protocol.Outcome:
        try:
            environment = self._environment(task.snapshot, task.settings)
            if isinstance(task, protocol.ValidateTask):
                return self._validate(environment)
            if isinstance(task, protocol.DescribeTask):
                return self._describe_runbooks(environment)
            if isinstance(task, protocol.ParameterTask):
                return self._check_parameters(environment, task)
            if not task.same_request:
                self._results = {}
            if isinstance(task, protocol.ProbeTask):
                return protocol.Probed(changed_probe(environment, task.probes, self._results))
            with collector_paused():
                return self._compile(environment, task)
        except PuppetError as error:
            if isinstance(error, RubyKilledError) and tries > 1:
                return self.do(task, tries - 1)
            made = self._made() if isinstance(task, protocol.CompileTask) else None
            return protocol.TaskFailed(printable(str(error)), made=made)
        except Exception as error:
            # Its text may quote the node's data, so only its kind and its places are passed on.
            trace = "".join(traceback.format_tb(error.__traceback__, -8))
            return protocol.TaskFailed(f"The compiler failed with {type(error).__name__}", trace)

    def _open(self, snapshot: str, settings: Settings) -> Environment:
        tree = SnapshotTree.of(Path(snapshot, "code"), read_index(Path(snapshot)) if snapshot else SnapshotIndex({}))
        return self._compiler.environment(tree, settings)

    def _compile(self, environment: Environment, task: protocol.CompileTask) -> protocol.Compiled:
        facts, classification = unpack(task.packed_facts), orjson.loads(task.classification)
        node = Node(task.node, facts, task.extensions, **classification)
        if self._compiler.sharing and task.cache_epoch != self._cache_epoch:
            self._compiler.sharing.forget()
        self._cache_epoch = task.cache_epoch
        compiled = environment.compile(node, ParentInventory(self._pipe), results=self._results)
        catalog = compiled.documents.catalog_json()
        secrets = sorted(compiled.secrets, key=lambda secret: (-len(secret), secret))
        # The agent must hide the secrets that its catalog holds, and has no business with any other.
        held = [secret for secret in secrets if orjson.dumps(secret)[1:-1] in catalog]
        document = orjson.dumps({"catalog": orjson.Fragment(catalog), "sources": compiled.sources, "secrets": held})
        return protocol.Compiled(
            digest=hashlib.sha256(document).hexdigest(),
            document=compress(document),
            exports=pack(compiled.exports),
            secrets=pack(secrets),
            reads=compiled.reads,
            blobs=list(content_digests(compiled.sources)),
            logs=[(message.level, printable(message.text)) for message in compiled.messages[:LOG_LINES]],
            probes=pack_probes(compiled),
            made=self._made(),
        )

    def _made(self) -> protocol.Made:
        sharing = self._compiler.sharing
        return protocol.Made(sharing.method, sharing.reason) if sharing else protocol.Made(Method.PLAIN, "")

    def _check_parameters(self, environment: Environment, task: protocol.ParameterTask) -> protocol.Checked:
        from muster_language import check_parameters

        definition = msgspec.json.decode(task.definition, type=TaskDefinition)
        with environment.session(Node("")) as session:
            values = check_parameters(session.parse_type, definition, msgspec.json.decode(task.values), task.words)
        return protocol.Checked(msgspec.json.encode(values))

    def _describe_runbooks(self, environment: Environment) -> protocol.Described:
        from muster_language import describe_runbooks

        return protocol.Described(msgspec.json.encode(describe_runbooks(environment)))

    def _validate(self, environment: Environment) -> protocol.Validated:
        from muster_language import validate_files

        return protocol.Validated([printable(str(error)) for error in validate_files(environment).errors[:LOG_LINES]])


def main() -> None:
    pipe: ParentPipe = parent_pipe(protocol.ToProcess)
    with suppress(EOFError), Compiler() as compiler:
        start = pipe.receive()
        assert isinstance(start, protocol.Start)
        if start.memory:
            with suppress(ValueError):
                resource.setrlimit(resource.RLIMIT_DATA, (start.memory, start.memory))
        if start.sharing:
            compiler.sharing = Sharing(start.check_every)
        if start.early:
            compiler.prepare()
        tasks = Tasks(compiler, pipe)
        gc.freeze()
        while True:
            task = pipe.receive()
            assert isinstance(task, protocol.Task)
            pipe.send(tasks.do(task))


if __name__ == "__main__":
    main()
