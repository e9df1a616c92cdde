"""Evaluates runbooks against a journal in memory, whose steps end at once and touch nothing."""

import hashlib

import msgspec

from muster_language import Evaluation, FolderTree, ShippedCode
from muster_model.actions import Apply, Command, Download, Inspect, Result, Task
from muster_model.runbooks import (
    Act,
    Answer,
    FindNodes,
    Finish,
    Invocation,
    Query,
    Question,
    ReadFacts,
    Remember,
    Sleep,
    Step,
    Wait,
    essence_of,
)
from muster_model.snapshot import Entry
from tests.support.repos import write_files

NODES = ["a", "b", "c"]


class Died(BaseException):
    pass


def value_on(node, action):
    """A command fails on the nodes that it names after `fail`. A task gives back its parameters."""
    match action:
        case Command(text=text) if node in text.partition("fail")[2].split():
            return Result.failure("puppetlabs.tasks/command-error", "It failed", exit_code=1).value
        case Command(text=text):
            return {"stdout": f"{text} on {node}", "exit_code": 0}
        case Task():
            return action.parameters
        case Apply():
            return {"report": {"status": "unchanged", "resource_statuses": {}}}
        case Inspect():
            return {"gathered": node}
        case Download():
            return {"_sensitive": {"motd": "aGVsbG8="}}
    return {}


class Rehearsal:
    """Of the steps that are open, the latest ends first, and a sleep only when nothing else is open."""

    def __init__(self, folder, compiler):
        self._folder, self._compiler = folder, compiler
        self.journal, self.messages = {}, []
        self.dies_at = None

    def write(self, files):
        write_files(
            self._folder, {name if name[0] == "." else f"modules/m/{name}": text for name, text in files.items()}
        )

    def plan(self, body, parameters="TargetSpec $targets", **given):
        self.write({"plans/init.pp": f"plan m({parameters}) {{\n{body}\n}}"})
        return self.run(**given)

    def run(self, name="m", targets=NODES, **given):
        """The `Finish`. A second run replays the first one's journal."""
        files = {
            str(path.relative_to(self._folder)): Entry(hashlib.sha256(path.read_bytes()).hexdigest(), 0)
            for path in self._folder.rglob("*")
            if path.is_file()
        }
        remembered = {at: request for at, (request, _) in self.journal.items() if isinstance(request, Remember)}
        environment = self._compiler.environment(FolderTree(self._folder))
        Evaluation(
            environment, ShippedCode(files, dict), Invocation(name, targets, **given), self._ask, remembered
        ).run()
        finish, _ = self.journal[max(self.journal)]
        assert isinstance(finish, Finish)
        return finish

    @property
    def steps(self):
        return [request for request, _ in self.journal.values() if isinstance(request, Step)]

    def _ask(self, question):
        question = msgspec.json.decode(msgspec.json.encode(question), type=Question)
        position, request = question.position, question.request
        if position not in self.journal:
            if position == self.dies_at:
                self.dies_at = None
                raise Died
            assert position == len(self.journal)
            self.messages += question.messages
            self.journal[position] = (request, Answer(self._answer(request)))
        known, answer = self.journal[position]
        assert essence_of(known) == essence_of(request), "the replay diverged"
        return answer

    def _answer(self, request):
        match request:
            case FindNodes(target=target):
                return [] if target == "none*" else NODES
            case ReadFacts(nodes=nodes):
                return {
                    node: {"facts": {"role": f"role of {node}"}, "extensions": {"pp_role": "web"}} for node in nodes
                }
            case Query():
                return [{"asked": len(self.journal)}]
            case Wait(steps=steps):
                last = max(steps, key=lambda at: (not isinstance(self.journal[at][0], Sleep), at))
                step = self.journal[last][0]
                actions = {n: step.per_node.get(n, step.action) if isinstance(step, Act) else None for n in step.nodes}
                return [{"step": last, "values": {node: value_on(node, each) for node, each in actions.items()}}]
        return None
