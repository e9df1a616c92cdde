"""What callers send to start a command, a script or a task."""

from typing import Annotated, Any, Final

from pydantic import ConfigDict, Field

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.tasks import BUILTIN_PREFIX
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.trust.rights import Attempt
from muster_orchestrator.usecases.requests import Environment, Line, Target, Windowed

SCRIPT_LIMIT: Final = 2**20
Argument = Annotated[str, Field(max_length=100_000, pattern=r"^[^\x00]*$")]
Variables = Annotated[
    dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Argument],
    Field(max_length=1000, description="For its environment. Their values are never shown"),
]


class _Acting(Windowed):
    """What every kind of action is asked for with."""

    target: Target
    run_as: Annotated[Line, Field(min_length=1)] | None = Field(None, description="A user of the nodes")
    override_freeze: bool = Field(False, description="Act on frozen nodes too. This is audited")

    def options(self) -> Options:
        return Options(**self.model_dump(include=Windowed.model_fields.keys() - {"canaries"}))

    def source_environment(self) -> str | None:
        """The one whose code it runs, if any."""
        return None


class NewCommand(_Acting):
    """A line for the shell of the nodes of a target."""

    command: Annotated[Argument, Field(min_length=1)]
    variables: Variables = Field(default_factory=dict)

    def attempt(self, names: list[str]) -> Attempt:
        return Attempt("command", nodes=names)


class NewScript(_Acting):
    """A script to run on the nodes of a target."""

    model_config = ConfigDict(val_json_bytes="base64", ser_json_bytes="base64")

    script: Annotated[Line, Field(min_length=1, description="MODULE/scripts/FILE, or with `content` any name")]
    content: Annotated[bytes, Field(max_length=SCRIPT_LIMIT)] | None = Field(None, description="In base64")
    arguments: Annotated[tuple[Argument, ...], Field(max_length=1000)] = ()
    variables: Variables = Field(default_factory=dict)
    environment: Environment = DEFAULT_ENVIRONMENT

    def source_environment(self) -> str | None:
        return self.environment if self.content is None else None

    def attempt(self, names: list[str]) -> Attempt:
        return Attempt("script", self.script, self.source_environment(), names)


class NewTask(_Acting):
    """A task to run on the nodes of a target."""

    task: Annotated[Line, Field(min_length=1)]
    parameters: dict[str, Any] = Field(default_factory=dict)
    words: dict[str, str] = Field({}, description="Parameters as text. Each is read as JSON if that gives its type")
    noop: bool = False
    environment: Environment = DEFAULT_ENVIRONMENT

    def source_environment(self) -> str | None:
        return None if self.task.startswith(BUILTIN_PREFIX) else self.environment

    def attempt(self, names: list[str]) -> Attempt:
        return Attempt("task", self.task, self.source_environment(), names)


ActionRequest = NewCommand | NewScript | NewTask
