"""The state of one compile, and what running code can ask of it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Final, NamedTuple, Protocol, TypeVar, TypeVarTuple

from muster_language.catalog.catalog import Catalog
from muster_language.catalog.core_types import CORE_TYPES
from muster_language.catalog.resource import NO_PLACES, Resource
from muster_language.catalog.schema import Schema
from muster_language.code.inputs import FactView, Inputs, unviewed
from muster_language.code.layout import Layout
from muster_language.code.node import Node
from muster_language.errors import Place, PuppetError, Source
from muster_language.evaluator.access import is_fixed
from muster_language.evaluator.builder import Builder
from muster_language.evaluator.collectors import Collector, Realizer
from muster_language.evaluator.definitions import Class, Definition
from muster_language.evaluator.loader import Loader
from muster_language.evaluator.overrides import Overrides
from muster_language.evaluator.relationships import Arrow
from muster_language.evaluator.scope import Frame, Function, Scope
from muster_language.evaluator.secret_calls import watched
from muster_language.evaluator.site import Site, read_site
from muster_language.evaluator.top_scope import SettingsClass, top_variables
from muster_language.evaluator.tracer import Tracer
from muster_language.evaluator.type_names import TypeNames
from muster_language.syntax import nodes
from muster_language.syntax.parser import parse_manifest
from muster_language.types import ClassType, PType, ResourceType
from muster_language.values import Block, Value
from muster_model.reference import capitalized

if TYPE_CHECKING:
    from muster_language.compiler import Environment
    from muster_language.evaluator.profile import Profile
    from muster_language.hiera.lookup import Hiera
    from muster_language.ruby.bridge import Ruby

DEPTH_LIMIT: Final = 1000
MESSAGE_LIMIT: Final = 1000

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Providers(Protocol):
    """What the evaluator needs from the layers that are built on it. `muster_language.providers` is one."""

    def open_hiera(self, compilation: Compilation) -> Hiera: ...

    def open_ruby(self, compilation: Compilation) -> Ruby: ...

    def lookup_type(self, name: str) -> PType | None: ...

    def find_function(self, compilation: Compilation, name: str) -> Function | None: ...

    def unknown_function(self, compilation: Compilation, name: str) -> PuppetError: ...

    def result_type(self, compilation: Compilation, name: str, arguments: list[Value]) -> PType | None: ...


class Message(NamedTuple):
    """A line that the code logged."""

    level: str
    text: str


class Compilation:
    """One compile of one node: its inputs, its scopes, its catalog, and the work left for a later phase."""

    def __init__(
        self, environment: Environment, inputs: Inputs, node: Node, in_fleet: bool, providers: Providers
    ) -> None:
        self.providers = providers
        self.environment = environment
        self.own_functions = environment.compiler.functions
        self.settings = environment.settings
        self.inputs = inputs
        self.secrets = inputs.secrets
        self.secrets.on_first = self._watch_functions
        self.node = node
        self.in_fleet = in_fleet
        self.profile: Profile | None = None
        self.tracer: Tracer | None = None
        self.is_abandoned = False
        """Another compile of the same node follows at once."""
        self.layout = Layout(inputs, self.settings)
        self.loader = Loader(self)
        self.types = TypeNames(self)
        self.functions: dict[str, Function] = {}
        self.session_site: Site | None = None
        """The site with the definitions that a session has added to it."""
        self._local_types: Mapping[str, PType] = {}

        self.catalog = Catalog()
        self.overrides = Overrides(self)
        self.collectors: list[Collector | Realizer] = []
        self.arrows: list[Arrow] = []
        self.unevaluated: list[Resource] = []
        self.exporters: dict[Resource, str] = {}
        self.types_with_defaults: set[str] = set()
        self.ruby_finds_defaults = False

        self.messages: list[Message] = []
        self._logged_once: set[Hashable] = set()
        self._changed: dict[int, tuple[Any, Any]] = {}
        self.place: Place | None = None
        self.depth = 0
        self.annotations: dict[Any, Any] = {}
        self.output: list[Value] = []
        """The parts of the EPP template that is being rendered."""

        self.facts = FactView(inputs, ())
        self.top = self.node_scope = self._open_top_scope()
        self.class_scopes: dict[str, Scope] = {"": self.top}
        self.node_match: Any = None

    def _open_top_scope(self) -> Scope:
        main_class = Class("", "", Source("", ""), [], nodes.Sequence(0, 0, []))
        stage = Resource(CORE_TYPES["stage"], "main", {}, None)
        settings = Resource(main_class, "Settings", {}, None)
        main = Resource(main_class, "main", {}, None)
        del stage.tags["main"], main.tags["main"]
        self.catalog.add(stage)
        self.catalog.add_class("settings")
        for resource in (settings, main):
            resource.evaluated = True
            self.catalog.add(resource, stage)
        top = Scope.__new__(Scope)
        Scope.__init__(top, self, Frame(main, main_class, None, top), None, top_variables(self.node, self.settings))
        top.bind("facts", self.facts)
        return top

    @property
    def site(self) -> Site:
        return self.session_site or self.inputs.remembered("site", read_site, self.inputs, self.layout, self.settings)

    @cached_property
    def hiera(self) -> Hiera:
        return self.providers.open_hiera(self)

    @cached_property
    def ruby(self) -> Ruby:
        return self.providers.open_ruby(self)

    def close(self) -> None:
        try:
            if "ruby" in self.__dict__:
                self.ruby.finish()
        finally:
            for value, before in self._changed.values():
                value.clear()
                if type(value) is list:
                    value.extend(before)
                else:
                    value.update(before)

    def will_change(self, value: list[Value] | dict[Any, Value]) -> None:
        """Other compiles may share an array or hash, so one that is changed in place is put back by `close`."""
        if id(value) not in self._changed:
            self._changed[id(value)] = (value, value.copy())

    def descend(self) -> None:
        """Counts one more level of nesting. The caller takes one from `depth` when it is done."""
        if self.depth >= DEPTH_LIMIT:
            raise PuppetError(f"Calls are nested more than {DEPTH_LIMIT:,} deep", hint="Is there an endless recursion?")
        self.depth += 1

    def affect(self, action: Callable[[Compilation, *Arguments], T], *arguments: *Arguments) -> T:
        """`action(self, *arguments)`. Running code changes the catalog, and reads resources, only by way of this."""
        if self.tracer is None:
            return action(self, *arguments)
        return self.tracer.effect((action, *arguments), partial(action, self, *arguments))

    def log(self, level: str, text: str, once: Hashable = None) -> None:
        """Of the messages that have the same `once`, only the first is kept."""
        if self.tracer is not None:
            self.tracer.logged(level, text, once)
        if once is not None:
            if once in self._logged_once:
                return
            self._logged_once.add(once)
        self._say(level, text)

    def _say(self, level: str, text: str) -> None:
        if len(self.messages) < MESSAGE_LIMIT:
            self.messages.append(Message(level, text.encode(errors="replace").decode()))

    def warn_or_fail(self, text: str, place: Place | None) -> None:
        """Reports what Puppet 7 warns of and Puppet 8 refuses."""
        if self.settings.strict:
            raise PuppetError(text, place)
        self.warn_once(text, place)

    def warn_once(self, text: str, place: Place | None) -> None:
        self.log("warning", f"{place}: {text}" if place else text, once=(text, place))

    def setting(self, name: str) -> Value:
        """What `$settings::NAME` is, or MISSING."""
        return self._puppet_settings.value(name)

    @cached_property
    def _puppet_settings(self) -> SettingsClass:
        return SettingsClass(self)

    def function(self, name: str) -> Function | None:
        name = name.removeprefix("::")
        function = self.functions.get(name)
        if function is not None:
            return function
        function = self.providers.find_function(self, name)
        if function is not None:
            if self.tracer is not None and not getattr(function, "is_builtin", False):
                self.tracer.loaded("function", name)
            if self.secrets.known:
                function = watched(name, function, self.secrets)
            function = self.functions[name] = self.profile.timed(name, function) if self.profile else function
        return function

    def _watch_functions(self) -> None:
        for name, function in self.functions.items():
            self.functions[name] = watched(name, function, self.secrets)

    def required_function(self, name: str) -> Function:
        function = self.function(name)
        if function is None:
            raise self.providers.unknown_function(self, name)
        return function

    def call(self, scope: Scope, name: str, arguments: list[Value], block: Block | None = None) -> Value:
        return unviewed(self.required_function(name)(scope, arguments, block))

    def result_type(self, name: str, arguments: list[Value]) -> PType | None:
        """What a call would give, if its function declares that. Raises `PuppetError` if it can't be made."""
        return self.providers.result_type(self, name.removeprefix("::"), arguments)

    def type_named(self, name: str, home: str = "") -> PType:
        """`home` is the path of the file that names it."""
        return self._local_types.get(name) or self.types.required(name, home)

    def parse_type(self, text: str, local: Mapping[str, PType] | None = None) -> PType:
        """`local` has aliases that only this text can see."""
        if local:
            known = self._local_types
            self._local_types = {**self._local_types, **local}
            try:
                return self.parse_type(text)
            finally:
                self._local_types = known
        source = Source("a type", text)
        try:
            statements = parse_manifest(source).body.statements
        except PuppetError:
            statements = []
        if len(statements) == 1 and is_fixed(statements[0]):
            found = Builder(source, runs_once=True).build(statements[0])(self.top)
            if isinstance(found, PType):
                return found
        raise PuppetError(f"'{text}' is not a type")

    def declare(
        self,
        frame: Frame,
        kind: Schema | Definition,
        title: str,
        parameters: dict[str, Value],
        place: Place | None = None,
        places: Mapping[str, Place] = NO_PLACES,
    ) -> Resource:
        """Adds a resource to the catalog. It takes `parameters` for its own."""
        type_name = kind.type_name
        resource = Resource(kind, title, parameters, frame, place, places)
        if type_name in self.types_with_defaults or self.ruby_finds_defaults:
            for name, setting in frame.defaults_for(type_name).items():
                if name not in parameters:
                    resource.put(name, setting)
        if type(kind) is Class:
            if kind.parent is not None:
                self.ensure_class(frame, self.loader.ancestors(kind)[0])
        elif parameters.get("stage"):
            raise PuppetError(f"Only a class can be put in a stage, not {resource.ref}", resource.place_of("stage"))
        if type_name in ("Class", "Node"):
            self.catalog.tags.update(resource.tags)
        self.catalog.add(resource, None if type_name in ("Class", "Stage") else frame.resource)
        if type(kind) is not Schema:
            self.unevaluated.append(resource)
        return resource

    def declare_all(
        self,
        scope: Scope,
        type_name: str,
        titles: list[str],
        parameters: dict[str, Value],
        form: str,
        place: Place | None,
        places: Mapping[str, Place] = NO_PLACES,
    ) -> list[Value]:
        """Declares resources or classes that have the same parameters, and returns references to them."""
        references: list[Value] = []
        if type_name == "class":
            if form != "regular":
                raise PuppetError(f"A class cannot be {form}", place)
            for found in [self.loader.required_class(title.lower()) for title in titles]:
                title = capitalized(found.name)
                self.affect(declare_resource, scope.frame, found, title, parameters, form, place, places)
                self.affect(_evaluate_class, title)
                references.append(ClassType(found.name))
            return references
        kind = self.loader.kinds.get(type_name) or self.loader.required_kind(type_name)
        for title in titles:
            self.affect(declare_resource, scope.frame, kind, title, parameters, form, place, places)
            references.append(ResourceType(kind.type_name, title))
        return references

    def ensure_class(self, frame: Frame, found: Class) -> Resource:
        title = capitalized(found.name)
        return self.catalog.find("Class", title) or self.declare(frame, found, title, {})

    def evaluate(self, resource: Resource) -> None:
        """Runs the body of a class, define or node, unless it has already run."""
        if resource.evaluated:
            return
        kind = resource.kind
        assert isinstance(kind, Definition)
        assert resource.frame is not None
        resource.evaluated = True
        resource.tags.update(resource.frame.resource.tags)
        self.descend()
        try:
            if self.profile is None:
                kind.evaluate(self, resource)
            else:
                self.profile.time(kind.keyword, kind.name, kind.evaluate, self, resource)
        except PuppetError as error:
            error.at(resource.place)
            raise
        finally:
            self.depth -= 1


def declare_resource(
    compilation: Compilation,
    frame: Frame,
    kind: Schema | Definition,
    title: str,
    parameters: dict[str, Value],
    form: str,
    place: Place | None,
    places: Mapping[str, Place],
) -> Resource:
    resource = compilation.declare(frame, kind, title, parameters.copy(), place, places)
    if form != "regular":
        resource.virtual = True
        resource.exported = form == "exported"
    return resource


def _evaluate_class(compilation: Compilation, title: str) -> None:
    compilation.evaluate(compilation.catalog.named[f"Class[{title}]"])
