"""What a resource type is given, and what it implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

from muster_agent.errors import ResourceError
from muster_agent.machine.system import System
from muster_language.values import Value, flatten

Spec = TypeVar("Spec")
State = TypeVar("State")
Name = tuple[str, str]
"""A type in lower case, and a title or any other name of a resource."""


def reference(type_name: str, title: str) -> str:
    return f"{'::'.join(part.capitalize() for part in type_name.split('::'))}[{title}]"


class Resource:
    """One declaration. `parameters` holds no metaparameter and no undef, and Sensitive values come unwrapped."""

    __slots__ = ("file", "line", "parameters", "sensitive", "title", "type")

    def __init__(
        self,
        type: str,
        title: str,
        parameters: dict[str, Value],
        sensitive: frozenset[str] = frozenset(),
        file: str | None = None,
        line: int | None = None,
    ) -> None:
        self.type = type
        self.title = title
        self.parameters = parameters
        self.sensitive = sensitive
        self.file = file
        self.line = line

    @property
    def ref(self) -> str:
        return reference(self.type, self.title)

    def text(self, name: str) -> str | None:
        """A string, or a number or boolean written as one. Of a list, the first."""
        value = self.parameters.get(name)
        if type(value) is list:
            value = value[0] if value else None
        return value if value is None or type(value) is str else _scalar_text(name, value)

    def texts(self, name: str) -> list[str]:
        """One string or a list of them."""
        if name not in self.parameters:
            return []
        return [_scalar_text(name, each) for each in flatten([self.parameters[name]]) if each is not None]

    def flag(self, name: str, default: bool = False) -> bool:
        choice = self.choice(name, ("true", "false", "yes", "no"), "")
        return choice in ("true", "yes") if choice else default

    def choice(self, name: str, allowed: Sequence[str], default: str) -> str:
        """One of `allowed`, where the booleans are spelled `true` and `false`."""
        value = self.text(name)
        if value is None:
            return default
        if value not in allowed:
            raise ResourceError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
        return value

    def number(self, name: str, default: float) -> float:
        value = self.text(name)
        try:
            return default if value is None else float(value)
        except ValueError:
            raise ResourceError(f"{name} must be a number, not {value!r}") from None


def _scalar_text(name: str, value: Value) -> str:
    if type(value) is bool:
        return "true" if value else "false"
    if type(value) not in (str, int, float):
        raise ResourceError(f"{name} must be a string")
    return str(value)


class Change(NamedTuple):
    """One property that is not as it should be. The engine calls `perform`, unless the run is a noop."""

    property: str
    previous: Value
    desired: Value
    perform: Callable[[], object]
    diff: Callable[[], tuple[bytes, bytes]] | None = None
    """Gives the old and the new content. It is called before `perform`, and only if a diff may be shown."""
    batch: Hashable = None
    """Where neighbours in the run each plan one change with the same `batch`, they go to `perform_together`."""
    item: Any = None
    """Whatever `perform_together` needs to know of this change."""


class Context(Protocol):
    """The run, as a type sees it."""

    system: System
    facts: Mapping[str, Any]
    vardir: str
    modules: Mapping[str, str]
    """The folder of each module, by name, in the order of the module path."""
    noop: bool
    """Whether the resource whose turn it is must change nothing."""
    performed: int
    """How many changes and refreshes have been tried so far. What was observed under a lower number may be stale."""

    def log(self, level: str, message: str) -> None:
        """Adds a line to the report, for the resource whose turn it is."""

    def find(self, type_name: str, name: str) -> Resource | None:
        """The resource of the catalog with this title, name or alias."""

    def declared(self, type_name: str) -> list[Resource]:
        """The catalog's resources of a type, in order."""

    def type_named(self, name: str) -> "ResourceType[Any, Any] | None": ...

    def source(self, url: str) -> bytes | None:
        """The content of a path or of a `puppet:`, `file:` or `http(s):` URL, or None if there is no such file."""

    def call(self, function: str, *arguments: Value) -> Value:
        """Calls a function of the language on this node."""

    def resolve(self, value: Value) -> Value:
        """The value with each Deferred in it replaced by its result."""


class ResourceType(ABC, Generic[Spec, State]):
    """A kind of resource. One instance serves a whole run, so it may keep what it learns, such as a list of packages.

    Any method may raise `ResourceError` or `OSError`, which fails that resource alone.
    """

    name_parameter: ClassVar[str] = "name"
    resolves_deferred: ClassVar[frozenset[str]] = frozenset()
    """Parameters whose Deferred values are handed over as they are, for the type to `context.resolve` if it chooses."""
    refreshable: bool = False
    """Whether `refresh` does anything."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.system = context.system

    @abstractmethod
    def parse(self, resource: Resource) -> Spec:
        """Checks the parameters, without looking at the machine. An error here stops the run before any change."""

    @abstractmethod
    def observe(self, spec: Spec) -> State:
        """Looks at the machine, at the resource's turn, and changes nothing."""

    @abstractmethod
    def plan(self, spec: Spec, state: State) -> Iterable[Change]:
        """The changes still needed. All are planned before the first is performed."""

    def flush(self, spec: Spec, state: State) -> None:
        """Called once after a resource's changes have been performed, for types that write them all at once."""

    def refresh(self, spec: Spec, changed: Sequence[Change]) -> None:
        """Answers a notification. `changed` is what was just performed on this very resource."""
        raise ResourceError("this type cannot be refreshed")

    def perform_together(self, changes: Sequence[Change]) -> None:
        """Performs the changes of one batch. If it fails, the engine gives each resource a turn of its own."""
        for change in changes:
            change.perform()

    def identity(self, resource: Resource, spec: Spec) -> Hashable:
        """What no two resources of the type may share, or None. A string also serves as a name in references."""
        name = resource.parameters.get(self.name_parameter, resource.title)
        return name if type(name) is str else None

    def canonical(self, name: str) -> str:
        """The spelling that `identity` would give to a name in a reference."""
        return name

    def relations(self, spec: Spec) -> Iterable[tuple[str, Name]]:
        """Automatic relationships, such as `("require", ("user", "www"))`; also `before`, `subscribe` and `notify`.

        Those that name no resource of the catalog are dropped, as are those that oppose a declared one.
        """
        return ()

    def generate(self, spec: Spec) -> Iterable[Resource]:
        """More resources, made before the run. They follow this one, and those that the catalog has are dropped."""
        return ()

    def expand(self, spec: Spec) -> Iterable[Resource]:
        """More resources, made at this one's turn and applied right after it, in order. Their changes are its own."""
        return ()

    def instances(self) -> Iterable[Resource]:
        """Every one on the machine, with its present values as parameters."""
        raise ResourceError("this type cannot list what is on the machine")

    def watched(self, spec: Spec) -> Iterable[str]:
        """The files whose change can put this resource out of step."""
        return ()

    def close(self) -> None:  # noqa: B027 - most types hold nothing
        """Called at the end of the run, however it ends."""


TypeMaker = Callable[[Context], ResourceType[Any, Any]]
