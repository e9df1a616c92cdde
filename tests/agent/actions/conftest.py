import hashlib
import queue
import threading
import uuid
from concurrent.futures import Future
from dataclasses import replace

import pytest

from muster_agent.actions.runner import ActionRunner
from muster_agent.actions.settings import ActionSettings
from muster_agent.facts.settings import FactSettings
from muster_agent.service.settings import Settings
from muster_model.actions import ActionFile, Implementation, Task, encode_action
from muster_proto.messages import ActionOrder, ActionResult
from muster_proto.wire.packing import compress, unpack_result


class Node:
    """A real runner, for which this stands in as the bus and as the orchestrator's files."""

    def __init__(self, folder):
        self.folder = folder
        self.told = []
        self.ready = threading.Event()
        self.ready.set()
        self._results = queue.SimpleQueue()
        self._files = {}
        (folder / "boot_id").write_text("first")
        self.settings = ActionSettings(boot_id_file=folder / "boot_id", reboot_command=("false",))
        self.restart()

    def restart(self, **settings):
        self.settings = replace(self.settings, **settings)
        facts = FactSettings(external_dirs=(), overrides={"rack": "r7"}, vardir=self.folder)
        agent = Settings(state_dir=self.folder, actions=self.settings)
        self.runner = ActionRunner(agent, self.folder / "actions", self, self._seal, self, lambda: facts)
        self.runner.recover()

    def _seal(self, message):
        return message.SerializeToString() if isinstance(message, ActionResult) else message

    def publish(self, route, message):
        self.told.append(message)
        return Future()

    def send(self, route, body):
        self._results.put(ActionResult.FromString(body))

    def blobs(self, digests, grants):
        return [(digest, self._files[digest]) for digest in digests]

    def file(self, path, text):
        self._files[digest := hashlib.sha256(text.encode()).hexdigest()] = text.encode()
        return ActionFile(path, digest)

    def task(self, text, name="init.sh", **fields):
        return Task("shop", implementations=(Implementation(self.file(f"shop/tasks/{name}", text)),), **fields)

    def order(self, action, seconds=120, job=None):
        job = job or uuid.uuid4().hex
        self.runner.take_order(ActionOrder(job_id=job, action=compress(encode_action(action)), seconds=seconds))
        return job

    def result(self):
        while self._results.empty():
            assert self.runner.has_results.wait(120)
            self.runner.has_results.clear()
            self.runner.send_results()
        return unpack_result(self._results.get().value)

    def do(self, action, **options):
        self.order(action, **options)
        return self.result()


@pytest.fixture
def node(tmp_path):
    made = Node(tmp_path)
    yield made
    made.runner.close()
