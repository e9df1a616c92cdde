"""Whose turn is next: of the steps that wait for nothing, the first in the manifests."""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush

from muster_agent.engine.step import Step


class Order:
    def __init__(self, graph: list[Step]) -> None:
        self._graph = graph
        self._free = [step.position for step in graph if not step.waiting]

    def turns(self, ready: Callable[[Step], bool]) -> Iterator[Step]:
        """A step that is not `ready` is put off until it is, or until nothing else can go."""
        put_off: list[Step] = []
        progressed = False
        while self._free or put_off:
            if self._free:
                step = self._graph[heappop(self._free)]
                if not ready(step):
                    put_off.append(step)
                    continue
            elif progressed:
                self._free, put_off, progressed = sorted(step.position for step in put_off), [], False
                continue
            else:
                step = put_off.pop(0)
            yield step
            progressed = True
            for follower in step.followers:
                follower.waiting -= 1
                if not follower.waiting:
                    heappush(self._free, follower.position)

    def upcoming(self, current: Step) -> Iterator[Step]:
        """The steps that come straight after `current`, up to the first resource that depends on any of them."""
        free = list(self._free)
        waiting: dict[Step, int] = {}
        dependent: set[Step] = set()
        step = current
        while True:
            binds = step.kind is not None or step.problem is not None or step.blocker is not None or step in dependent
            for follower in step.followers:
                waiting[follower] = waiting.get(follower, follower.waiting) - 1
                if binds:
                    dependent.add(follower)
                if not waiting[follower]:
                    heappush(free, follower.position)
            if not free:
                return
            step = self._graph[heappop(free)]
            if step.kind is not None:
                if step in dependent:
                    return
                yield step
