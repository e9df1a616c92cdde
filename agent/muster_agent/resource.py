"""What a resource type is given, and what it implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar

from muster_agent.backups import RemoteBucket
from muster_agent.errors import ResourceError
from muster_agent.machine.sources import Sources
from muster_agent.machine.system import System
from muster_language import Value, flatten
from muster_model.reference import Reference, capitalized

Spec = TypeVar("Spec")
State = TypeVar("State")
Name = tuple[str, str]
"""A type in lower case, and a title or any other name of a resource."""


def reference(type_name: str, title: str) -> str:
    return str(Reference(capitalized(type_name), title))


class Resource:
    """One declaration. `parameters` holds no metaparameter and no undef, and Sensitive values come unwrapped."""

    __slots__ = ("file", "labels", "line", "parameters", "sensitive", "title", "type")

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
        self.labels: tuple[str, ...] = ()
        """What the `tag` metaparameter was set to."""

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
        """A boolean, which may also be written `yes` or `no`."""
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


class Closable(Protocol):
    """Something that types share for one run, and that is closed at its end."""

    def close(self) -> None: ...


Shared = TypeVar("Shared", bound=Closable)


class Context(Protocol):
    """The run, as a type sees it."""

    system: System
    sources: Sources
    bucket: RemoteBucket | None
    """The central filebucket, which a run with no fleet lacks."""
    facts: Mapping[str, Any]
    vardir: str
    modules: Mapping[str, str]
    """The folder of each module, by name, in the order of the module path."""
    noop: bool
    """Whether the resource whose turn it is must change nothing."""
    loglevel: str
    """The `loglevel` of the resource whose turn it is."""
    performed: int
    """How many changes and refreshes have been tried so far. What was observed under a lower number may be stale."""

    def log(self, level: str, message: str) -> None:
        """Adds a line to the report, for the resource whose turn it is."""

    def find(self, type_name: str, name: str) -> Resource | None:
        """The resource of the catalog with this title, name or alias."""

    def declared(self, type_name: str) -> list[Resource]:
        """The catalog's resources of a type, in order."""

    def amend(self, type_name: str, name: str, parameter: str, value: Value) -> None:
        """Sets a parameter of another resource, which takes effect if that one has not had its turn."""

    def declared_types(self) -> list[str]: ...

    def shared(self, maker: "Callable[[Context], Shared]") -> Shared:
        """What `maker` gives, made once a run for all the types that ask, and closed at the run's end."""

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
    parameters: ClassVar[Sequence[str]] = ()
    """The names of its parameters. Those of a module's type the compiler reads from the file's text."""
    resolves_deferred: ClassVar[frozenset[str]] = frozenset()
    """Parameters whose Deferred values are handed over as they are, for the type to `context.resolve` if it chooses."""
    resolves_early: ClassVar[bool] = False
    """Whether its Deferred values are resolved before even a lazy run, as they must be for `generate` to be called."""
    refreshable: bool = False
    """Whether `refresh` does anything."""
    generates: ClassVar[Literal["after", "before", "inside"]] = "after"
    """Where what `generate` makes is applied. `inside` is after, and ahead of all that depends on this resource."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.system = context.system

    def check_parameters(self, resource: Resource) -> None:
        """Raises `ResourceError`, which fails this resource alone, for a parameter that the type would overlook."""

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

    def ready(self, spec: Spec) -> bool:
        """False puts off the resource's turn for as long as others can go, one of which may install what it lacks."""
        return True

    def repeats(self, spec: Spec) -> bool:
        """Whether the resource, as declared, changes on every run whatever the state of the machine."""
        return False

    def fingerprint(self, spec: Spec, state: State) -> str:
        """Whatever decides the desired state besides the parameters, such as the digest of a source."""
        return ""

    def content_checksum(self, spec: Spec, state: State) -> str:
        """The `desired` that a change of `content` would have, if the content is managed."""
        return ""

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
        """More resources, made before the run. They get this one's metaparameters, unless the catalog has them."""
        return ()

    def expand(self, spec: Spec) -> Iterable[Resource]:
        """More resources, made at this one's turn and applied right after it, in order. Their changes are its own.

        One whose title is a path below that of a failed one is skipped.
        """
        return ()

    def instances(self) -> Iterable[Resource]:
        """Every one on the machine, with its present values as parameters."""
        raise ResourceError("this type cannot list what is on the machine")

    def purgeable(self) -> Iterable[Resource]:
        """Those that `resources { purge => true }` removes, unless the catalog has their titles."""
        return self.instances()

    def resource(self, type_name: str, title: str, **parameters: Value) -> Resource:
        """A resource for `generate`, `expand` or `instances` to give."""
        return Resource(type_name, title, parameters)

    def instance(self, name: str) -> Resource | None:
        """The one of that name as it is on the machine, or None if it is absent."""
        return next((each for each in self.instances() if each.title == self.canonical(name)), None)

    def watched(self, spec: Spec) -> Iterable[str]:
        """The files whose change can put this resource out of step. A final `/` takes in a folder's list of names."""
        return ()

    def close(self) -> None:
        """Called at the end of the run, however it ends."""


TypeMaker = Callable[[Context], ResourceType[Any, Any]]
