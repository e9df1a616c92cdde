"""The Ruby process that holds the Puppet library for one run.

Each request is a line of JSON, `[operation, *arguments]`. The process may print `log` lines, ask for the
catalog's `types` and `resources`, and `amend` a native resource, before it ends with `answer` or `error`.
"""

import json
import os
import time
from typing import Any

from muster_agent.bridge.modules import BUNDLED_MODULES
from muster_agent.coprocess import Coprocess, CoprocessError
from muster_agent.errors import ResourceError
from muster_agent.resource import Context, Resource
from muster_agent.ruby import ruby_command
from muster_language import to_rich_data

LONGEST_CALL = 3600
MISSING = (
    "this resource is written in Ruby and needs the Puppet library: install the package puppet-agent or "
    "openvox-agent. Its service can stay off."
)


class UnavailableError(ResourceError):
    """No Ruby resource can be served, through no fault of the catalog's."""


class PuppetLibrary:
    """A Ruby process with the Puppet library loaded, which all of a run's bridged types share."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._child: Coprocess | None = None
        self._unavailable: str | None = None
        self.generation = 0
        """Goes up with each new process, which knows nothing of what the last was told."""

    def start(self) -> Coprocess:
        if self._unavailable:
            raise UnavailableError(self._unavailable)
        if self._child is None:
            try:
                self._child = self._spawn()
            except (CoprocessError, ResourceError) as error:
                self._unavailable = str(error)
                self._stop()
                raise UnavailableError(self._unavailable) from None
            self.generation += 1
        return self._child

    def _spawn(self) -> Coprocess:
        context = self._context
        command = ruby_command("bridge.rb", context.system.which)
        if command is None:
            raise ResourceError(MISSING)
        self._child = Coprocess(command, {**os.environ, "PATH": ":".join(context.system.path)})
        folders = dict.fromkeys(os.path.dirname(os.path.abspath(module)) for module in context.modules.values())
        settings = {"vardir": context.vardir, "certname": context.facts.get("clientcert")}
        if not self._exchange(self._child, ["start", settings, [*folders, *BUNDLED_MODULES], dict(context.facts)]):
            raise ResourceError(MISSING)
        return self._child

    def ask(self, operation: str, *arguments: Any) -> Any:
        return self._exchange(self.start(), [operation, *arguments])

    def _exchange(self, child: Coprocess, request: Any) -> Any:
        context, began = self._context, time.monotonic()
        seconds = LONGEST_CALL if context.system.deadline is None else max(context.system.deadline - began, 0)
        amendments = []
        try:
            child.write(_line(request), seconds)
            while True:
                match json.loads(child.read_line(seconds, since=began)):
                    case ["log", level, message]:
                        context.log(level, message)
                    case ["types"]:
                        child.write(_line(context.declared_types()), seconds)
                    case ["resources", name]:
                        child.write(_line([describe(each) for each in context.declared(name)]), seconds)
                    case ["amend", *amendment]:
                        amendments.append(amendment)
                    case ["error", message]:
                        raise ResourceError(message)
                    case ["answer", value]:
                        for amendment in amendments:
                            context.amend(*amendment)
                        return value
        except (CoprocessError, ValueError) as error:
            self._stop()
            raise ResourceError(f"Ruby {error}") from None

    def _stop(self, patience: float = 0) -> None:
        if self._child:
            self._child.close(patience)
            self._child = None

    def close(self) -> None:
        try:
            if self._child:
                self._exchange(self._child, ["finish"])
        finally:
            self._stop(patience=5)


def describe(resource: Resource) -> dict[str, Any]:
    parameters = {name: to_rich_data(value) for name, value in resource.parameters.items()}
    if resource.labels:
        # concat gathers a file's fragments by their `tag`.
        parameters["tag"] = resource.labels[0] if len(resource.labels) == 1 else resource.labels
    return {
        "type": resource.type,
        "title": resource.title,
        "parameters": parameters,
        "sensitive": sorted(resource.sensitive),
    }


def _line(message: Any) -> bytes:
    return json.dumps(message, default=str).encode() + b"\n"
