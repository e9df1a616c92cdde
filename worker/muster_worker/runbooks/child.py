"""The main program of a runbook's process. It holds no key, and can only put questions to its parent."""

import os
import resource
import traceback
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Final

import msgspec

from muster_language import Compiler, Evaluation, RubyKilledError, ShippedCode
from muster_model.runbooks import Answer, Assignment, Question
from muster_proto.runtime.children import Pipe, parent_pipe
from muster_proto.wire.packing import compress
from muster_worker.fleet.folders import read_index
from muster_worker.fleet.plugins import plugins_of
from muster_worker.fleet.snapshots import Snapshot
from muster_worker.runbooks import protocol

NICENESS: Final = 5
"""A busy runbook yields to the compiles that nodes are waiting for."""

ParentPipe = Pipe[protocol.FromProcess, protocol.ToProcess]


def ask(pipe: ParentPipe, question: Question) -> Answer:
    pipe.send(protocol.Ask(compress(msgspec.json.encode(question))))
    reply = pipe.receive()
    assert isinstance(reply, protocol.Reply)
    return msgspec.json.decode(reply.answer, type=Answer)


def evaluate(pipe: ParentPipe, start: protocol.Start) -> None:
    assignment, folder = msgspec.json.decode(start.assignment, type=Assignment), Path(start.snapshot)
    snapshot = Snapshot(assignment.version, folder, read_index(folder))
    code = ShippedCode(snapshot.index.files, cache(lambda: plugins_of(snapshot, start.settings).files))
    with Compiler() as compiler:
        environment = compiler.environment(snapshot.tree, start.settings)
        Evaluation(environment, code, assignment.invocation, partial(ask, pipe), assignment.remembered).run()


def main() -> None:
    pipe: ParentPipe = parent_pipe(protocol.ToProcess)
    os.nice(NICENESS)
    # Without its last message, the worker leaves the runbook to another turn.
    with suppress(EOFError, RubyKilledError):
        start = pipe.receive()
        assert isinstance(start, protocol.Start)
        if start.memory:
            with suppress(ValueError):
                resource.setrlimit(resource.RLIMIT_DATA, (start.memory, start.memory))
        try:
            evaluate(pipe, start)
        except (EOFError, RubyKilledError):
            raise
        except Exception as error:
            # Its text may quote a parameter, so only its kind and its places are passed on.
            pipe.send(protocol.Ended(type(error).__name__, "".join(traceback.format_tb(error.__traceback__, -8))))
        else:
            pipe.send(protocol.Ended())


if __name__ == "__main__":
    main()
