"""A manifest file made ready to run: its definitions by name, and its other statements."""

from functools import cached_property

from muster_language.errors import Place, PuppetError, Source
from muster_language.evaluator.access import is_fixed
from muster_language.evaluator.builder import Builder
from muster_language.evaluator.calls import puppet_function
from muster_language.evaluator.definitions import Class, Define, Definition
from muster_language.evaluator.scope import Code, Function, Scope
from muster_language.syntax import nodes
from muster_language.syntax.decode import decode_source
from muster_language.syntax.parser import parse_manifest
from muster_language.values import Value


class Unit:
    """One parsed manifest with its definitions, shared by all compiles that read the same content."""

    def __init__(self, source: Source, *, in_module: bool = False) -> None:
        self.source = source
        self.manifest = parse_manifest(source)
        self.definitions: dict[str, Definition] = {}
        self.nodes: list[nodes.NodeDefinition] = []
        self.functions: dict[str, Function] = {}
        self.aliases: dict[str, tuple[str, Code]] = {}
        """By lower-case name: the name as written, and the code of the type."""
        self.places: dict[tuple[str, str], Place] = {}
        """Where each name is defined, by its namespace: `class` (defines too), `function` or `type`."""
        for node in self.manifest.definitions:
            self._add(node, in_module)

    @cached_property
    def body(self) -> Code:
        return Builder(self.source).build(self.manifest.body)

    @cached_property
    def statements(self) -> Code:
        """The same, for a manifest of the site, whose value nothing uses."""
        return Builder(self.source).build_body(self.manifest.body, views=False)

    def _claim(self, namespace: str, name: str, node: nodes.Node) -> Place:
        place = Place(self.source, node.start, node.end)
        claim(self.places, (namespace, name), place)
        return place

    def _aliased_type(self, name: str, node: nodes.Node) -> Code:
        """An alias is worked out once for all nodes, so it must not depend on one."""
        if is_fixed(node):
            return Builder(self.source, in_alias=True).build(node)

        def refuse(scope: Scope) -> Value:
            message = f"The alias {name} may hold only types and literal values"
            raise PuppetError(message, Place(self.source, node.start, node.end))

        return refuse

    def _add(self, node: nodes.Definition, in_module: bool) -> None:
        if isinstance(node, nodes.NodeDefinition):
            self.nodes.append(node)
            return
        name = node.name.removeprefix("::")
        if isinstance(node, nodes.FunctionDefinition):
            self._claim("function", name, node)
            self.functions[name] = puppet_function(Builder(self.source), node)
        elif isinstance(node, nodes.TypeAlias):
            self._claim("type", name.lower(), node)
            self.aliases[name.lower()] = (name, self._aliased_type(name, node.type))
        else:
            kind = Class if isinstance(node, nodes.ClassDefinition) else Define
            made = kind(name, name.partition("::")[0] if in_module else "", self.source, node.parameters, node.body)
            made.place = self._claim("class", name, node)
            if isinstance(made, Class) and isinstance(node, nodes.ClassDefinition) and node.parent:
                made.parent = node.parent.removeprefix("::").lower()
            self.definitions[name] = made


def claim(places: dict[tuple[str, str], Place], key: tuple[str, str], place: Place) -> None:
    if key in places:
        raise PuppetError(f"{key[1]} is already defined at {places[key]}", place)
    places[key] = place


def site_unit(path: str, content: bytes) -> Unit:
    return Unit(decode_source(path, content))


def module_unit(path: str, content: bytes) -> Unit:
    return Unit(decode_source(path, content), in_module=True)
