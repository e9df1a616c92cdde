"""Chooses, for each node, between replaying a trace, recording one, and a plain compile."""

from __future__ import annotations

import re
from collections.abc import Hashable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Final, NamedTuple

import orjson

from muster_language.code.inputs import Inputs
from muster_language.code.layout import Layout
from muster_language.code.node import Inventory, Node
from muster_language.code.probes import Results
from muster_language.errors import PuppetError, RubyKilledError
from muster_language.evaluator.outcome import Compiled, concluded
from muster_language.evaluator.site import read_site
from muster_language.sharing.recorder import Recorder
from muster_language.sharing.replay import Replay
from muster_language.sharing.secrets import WatchedSecrets
from muster_language.sharing.steps import DivergedError, Step
from muster_language.sharing.trace import FactAnswers, FactRead, Trace
from muster_model.sharing import Method

if TYPE_CHECKING:
    from muster_language.compiler import Environment

STEP_LIMIT: Final = 250_000
"""For all traces together. A step takes about a kilobyte, with its share of the catalog."""
TRIES: Final = 3
_COMPARED: Final = 12
"""So many traces, the last to be used, are compared with a node."""
_MOST_SUSPECTS: Final = 500
_MOST_CREDIT: Final = 64.0
_CREDIT_OF_A_PLAIN_COMPILE: Final = 1 / 32


class _Request(NamedTuple):
    """The arguments of one compile."""

    environment: Environment
    node: Node
    inventory: Inventory | None
    results: Results


@dataclass(eq=False)
class _Kept:
    """A trace, with what a node must have in common with it, and its name without the numbers."""

    trace: Trace
    kinship: Hashable
    stem: str
    suspects: set[int] = field(default_factory=set)
    """The hashes of the changed facts of the nodes that it has failed, less those of the ones that it has served."""


class _Candidate(NamedTuple):
    """A trace that may serve a node, and what is known to differ."""

    kept: _Kept
    touched: list[Step]
    changed_facts: dict[FactRead, int]
    """Each with a hash of itself and its value."""

    def distance(self) -> tuple[int, int]:
        suspects = self.kept.suspects.intersection(self.changed_facts.values())
        return len(suspects) + len(self.changed_facts), len(self.touched)

    def note_outcome(self, *, served: bool) -> None:
        suspects = self.kept.suspects
        if len(suspects) > _MOST_SUSPECTS:
            suspects.clear()
        (suspects.difference_update if served else suspects.update)(self.changed_facts.values())


class Sharing:
    """The traces of one compiler. One in `check_every` of the shared results is compared with a plain compile."""

    def __init__(self, check_every: int = 0) -> None:
        self._check_every = check_every
        self._kept: list[_Kept] = []
        """The last to be used comes first."""
        self._shared = 0
        self._credit = _MOST_CREDIT
        """Recordings and failed replays spend it, and shared results earn it. So unlike nodes cost little extra."""
        self._is_cold = True
        self.method = Method.PLAIN
        """How the last catalog was made."""
        self.reason = ""
        """Why it was not shared, or in what it differed from a plain compile. This holds none of the node's data."""

    def forget(self) -> None:
        self._kept.clear()

    def compile(self, environment: Environment, node: Node, inventory: Inventory | None, results: Results) -> Compiled:
        request = _Request(environment, node, inventory, results)
        self.method, self.reason = Method.PLAIN, "no similar node has been compiled"
        inputs = Inputs(environment.tree, environment.memory, node.facts, environment=environment.settings.environment)
        try:
            layout = Layout(inputs, environment.settings)
            site = inputs.remembered("site", read_site, inputs, layout, environment.settings)
            block, match = site.node_block(node.name)
        except PuppetError:
            return environment.compile_plainly(node, inventory, results)
        kinship = (environment.settings, inventory is None, block and block.name, repr(node.classes), *node.secrets)
        for candidate in self._candidates(request, kinship, inputs):
            try:
                shared = _replayed(request, candidate, match)
            except DivergedError as divergence:
                self.reason = str(divergence)
                candidate.note_outcome(served=False)
                self._credit = max(self._credit - 1 / TRIES, 0)
                if self._credit < 1:
                    break
            except RubyKilledError:
                raise
            except PuppetError:
                self.reason = "it fails"
                break
            else:
                candidate.note_outcome(served=True)
                return self._served(request, candidate.kept, shared)
        if self._is_cold or self._credit < 1:
            self._is_cold = False
            self._credit = min(self._credit + _CREDIT_OF_A_PLAIN_COMPILE, _MOST_CREDIT)
            return environment.compile_plainly(node, inventory, results)
        return self._recorded(request, kinship)

    def _candidates(self, request: _Request, kinship: Hashable, inputs: Inputs) -> list[_Candidate]:
        kin = [kept for kept in self._kept if kept.kinship == kinship]
        stem = _stem(request.node.name)
        answers = FactAnswers(inputs.all_facts)
        found = []
        for kept in [kept for kept in kin if kept.stem == stem] or kin:
            touched = kept.trace.touched_by(request.environment)
            if touched is not None:
                found.append(_Candidate(kept, touched, kept.trace.changed_facts(answers)))
                if len(found) == _COMPARED:
                    break
        return sorted(found, key=_Candidate.distance)[:TRIES]

    def _recorded(self, request: _Request, kinship: Hashable) -> Compiled:
        environment, node, inventory, results = request
        self._credit -= 1
        secrets = WatchedSecrets()
        with environment.running(deepcopy(node), inventory, results, secrets) as compilation:
            recorder = Recorder(compilation, secrets)
            compiled = concluded(compilation, recorder.record())
        recorder.finish()
        if recorder.refusal:
            self.reason = recorder.refusal
            return compiled
        self.method = Method.RECORDED
        self._kept.insert(0, _Kept(recorder.trace, kinship, _stem(node.name)))
        while sum(len(kept.trace.steps) for kept in self._kept) > STEP_LIMIT:
            self._kept.pop()
        return compiled

    def _served(self, request: _Request, kept: _Kept, shared: Compiled) -> Compiled:
        self.method, self.reason = Method.SHARED, ""
        self._credit = min(self._credit + 1, _MOST_CREDIT)
        self._shared += 1
        self._kept.remove(kept)
        if self._check_every and self._shared % self._check_every == 0 and not shared.reads.uncacheable:
            # Unless the check is passed, the trace stays forgotten.
            self.method, self.reason = Method.MISMATCHED, "error"
            plain = request.environment.compile_plainly(*request[1:])
            has_same_probes = list(plain.probes.values()) == list(shared.probes.values())
            self.reason = differences(plain, shared) if has_same_probes or not plain.probes else ""
            if self.reason:
                return plain
            self.method, shared = Method.CHECKED, plain
        self._kept.insert(0, kept)
        return shared


def differences(plain: Compiled, shared: Compiled) -> str:
    """The names of the parts in which two results differ."""

    def parts(compiled: Compiled) -> dict[str, Any]:
        written = {name: orjson.dumps(getattr(compiled, name)) for name in ("catalog", "exports", "sources")}
        written["catalog"] += compiled.documents.catalog_json()
        return compiled._asdict() | written | {"probes": list(compiled.probes.values()), "documents": None}

    expected = parts(plain)
    return ", ".join(name for name, value in parts(shared).items() if value != expected[name])


def _replayed(request: _Request, candidate: _Candidate, node_match: Any) -> Compiled:
    environment, node, inventory, results = request
    secrets = WatchedSecrets()
    with environment.running(node, inventory, results, secrets) as compilation:
        replay = Replay(candidate.kept.trace, compilation, secrets)
        try:
            return concluded(compilation, replay.play(candidate.touched, candidate.changed_facts, node_match))
        except DivergedError:
            compilation.is_abandoned = True
            raise


def _stem(name: str) -> str:
    return re.sub(r"\d+", "", name)
