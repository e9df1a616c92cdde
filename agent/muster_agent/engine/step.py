"""A place in the graph of a run: a resource, or the start or end of a container."""

from collections.abc import Sequence
from typing import Any

from muster_agent.errors import CatalogError, ResourceError
from muster_agent.resource import Resource, ResourceType
from muster_language import Value


class Step:
    __slots__ = (
        "blocker",
        "container",
        "deferred",
        "end",
        "followers",
        "generator",
        "kind",
        "meta",
        "notified",
        "position",
        "problem",
        "ref",
        "resource",
        "spec",
        "tags",
        "waiting",
    )

    def __init__(self, resource: Resource, ref: str, meta: dict[str, Value], tags: Sequence[str]) -> None:
        self.resource = resource
        self.ref = ref
        self.meta = meta
        self.tags = tags
        self.end = self
        """Of a container, the step that follows all that it holds. Of anything else, itself."""
        self.container: Step | None = None
        self.generator: Step | None = None
        self.kind: ResourceType[Any, Any] | None = None
        self.spec: Any = None
        self.deferred = False
        """Whether there are Deferred values to resolve at its turn, until when `spec` is at best a sketch."""
        self.problem: str | None = None
        """Why it will fail at its turn."""
        self.followers: dict[Step, bool] = {}
        """The steps that wait for this one, each with whether it is notified of changes."""
        self.position = 0
        self.waiting = 0
        self.blocker: str | None = None
        """A resource that failed, on which this one depends."""
        self.notified: str | None = None
        """`changed`, or `pending` if the changes that it was told of were not really made."""

    @property
    def place(self) -> str:
        file, line = self.resource.file, self.resource.line
        return "" if file is None else f"{file}:{line}" if line else file

    def precede(self, other: "Step", notify: bool = False) -> None:
        self.followers[other] = notify or self.followers.get(other, False)

    def path(self) -> list[str]:
        """The classes and defined resources around it, from the outside in."""
        path, step = [], self.container
        while step is not None:
            if step.resource.type != "stage" and step.ref.lower() != "class[main]":
                path.append(step.ref)
            step = step.container
        return path[::-1]

    def refusal(self, cause: str) -> CatalogError:
        return CatalogError(f"{self.place}: {self.ref}: {cause}" if self.place else f"{self.ref}: {cause}")


def explain(error: Exception) -> str:
    """An error in words for the operator. A fault in a type's own code says where it arose."""
    from muster_language import PuppetError

    if isinstance(error, ResourceError | PuppetError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    trace = error.__traceback__
    while trace is not None and trace.tb_next is not None:
        trace = trace.tb_next
    where = f" (at {trace.tb_frame.f_code.co_filename}:{trace.tb_lineno})" if trace else ""
    return f"{type(error).__name__}: {error}{where}"
