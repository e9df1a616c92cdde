"""Joins steps by their declared and automatic relationships, and refuses a graph with a cycle."""

from collections.abc import Iterator

from muster_agent.engine.context import RunContext
from muster_agent.engine.step import Step, explain
from muster_agent.errors import CatalogError
from muster_language import did_you_mean, flatten
from muster_model.graph import RELATIONSHIPS, shortest_cycles


def connect(steps: list[Step], context: RunContext) -> list[Step]:
    """Gives all the steps, the ends of containers too, each knowing its place and how many it waits for."""
    for step in steps:
        if step.end is not step and not step.followers:
            step.precede(step.end)
    for step in steps:
        for relation, other in _declared(step, context):
            first, second = (step, other) if RELATIONSHIPS[relation].forward else (other, step)
            first.end.precede(second, RELATIONSHIPS[relation].refreshes)
    for step in steps:
        if step.kind is not None and step.spec is not None:
            _relate_automatically(step, context)
    for step in steps:
        if step.kind is not None and step.kind.generates == "inside":
            _pass_on_followers(step)
    graph = []
    for step in steps:
        graph += [step] if step.end is step else [step, step.end]
    for position, step in enumerate(graph):
        step.position = position
        for follower in step.followers:
            follower.waiting += 1
    _refuse_cycles(graph)
    return graph


def _declared(step: Step, context: RunContext) -> Iterator[tuple[str, Step]]:
    for relation in RELATIONSHIPS if step.meta else ():
        for ref in map(str, flatten([step.meta.get(relation, [])])):
            other = context.step_at(ref)
            if other is None:
                hint = did_you_mean(ref, (each.ref for each in context.named.values()))
                raise step.refusal(f"{relation} names {ref}, which is not in the catalog. {hint or ''}".rstrip())
            yield relation, other


def _relate_automatically(step: Step, context: RunContext) -> None:
    assert step.kind is not None
    try:
        relations = list(step.kind.relations(step.spec))
    except Exception as error:
        raise step.refusal(explain(error)) from None
    for relation, name in relations:
        other = context.step_named(*name)
        # What one resource generates is already in the order that it needs.
        if other is None or other is step or (other.generator is not None and other.generator is step.generator):
            continue
        first, second = (step, other) if RELATIONSHIPS[relation].forward else (other, step)
        if second not in first.end.followers and first not in second.end.followers:
            first.end.precede(second, RELATIONSHIPS[relation].refreshes)


def _pass_on_followers(step: Step) -> None:
    made = [follower for follower in step.followers if follower.generator is step]
    for follower, notify in step.followers.items():
        if follower.generator is not step:
            for each in made:
                each.precede(follower, notify)


def _refuse_cycles(graph: list[Step]) -> None:
    waiting = {step: step.waiting for step in graph if step.waiting}
    free = [step for step in graph if not step.waiting]
    while free:
        for follower in free.pop().followers:
            waiting[follower] -= 1
            if not waiting[follower]:
                del waiting[follower]
                free.append(follower)
    if waiting:
        raise CatalogError("\n".join(_describe_cycles(list(waiting))))


def _describe_cycles(stuck: list[Step]) -> Iterator[str]:
    edges = ((step, follower) for step in stuck for follower in step.followers)
    for cycle in shortest_cycles(edges, lambda step: step.position):
        opening = f"{cycle[0].place}: " if cycle[0].place else ""
        yield f"{opening}dependency cycle: {' -> '.join(step.ref for step in cycle)}"
        yield from dict.fromkeys(f"  {step.ref} is declared at {step.place}" for step in cycle if step.place)
