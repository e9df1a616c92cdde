"""A message in the log of every run."""

from collections.abc import Iterator
from typing import ClassVar

from muster_agent.resource import Change, Resource
from muster_agent.types.native import NativeType, strict_flag


class Notify(NativeType[Resource, None]):
    """A message, which counts as a change."""

    parameters = ("message",)
    inert: ClassVar = {"withpath": "the report always names the resource"}

    def parse(self, resource: Resource) -> Resource:
        strict_flag(resource, "withpath")
        return resource

    def repeats(self, spec: Resource) -> bool:
        return True

    def observe(self, spec: Resource) -> None:
        return None

    def plan(self, spec: Resource, state: None) -> Iterator[Change]:
        """The engine logs every change, so there is nothing more to perform."""
        message = spec.parameters.get("message", spec.parameters.get("name", spec.title))
        if message is False or message == []:
            return
        if type(message) is not str:
            from muster_language import to_text

            message = to_text(message[0] if type(message) is list else message)
        yield Change("message", "absent", message, lambda: None)
