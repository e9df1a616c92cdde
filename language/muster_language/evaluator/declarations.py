"""Resource declarations, defaults, overrides, collectors and arrows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Final, NoReturn

from muster_language.catalog.names import reference_text
from muster_language.catalog.resource import Setting
from muster_language.errors import Place, PuppetError
from muster_language.evaluator.collectors import Collector, ExportCollector, Query
from muster_language.evaluator.expressions import local_name
from muster_language.evaluator.overrides import Override
from muster_language.evaluator.relationships import Arrow
from muster_language.evaluator.scope import Code, Frame, Scope
from muster_language.syntax import nodes
from muster_language.syntax.nodes import scalar_of
from muster_language.types import ClassType, ResourceType
from muster_language.types.text import inspect, to_text
from muster_language.values import DEFAULT, MISSING, Value, flatten
from muster_model.reference import capitalized

if TYPE_CHECKING:
    from muster_language.evaluator.builder import Builder
    from muster_language.evaluator.compilation import Compilation

ARROW_ATTRIBUTES: Final = {"->": "before", "<-": "before", "~>": "notify", "<~": "notify"}
_APPENDED: Final = frozenset(ARROW_ATTRIBUTES.values())


def _attributes(builder: Builder, attributes: list[nodes.Attribute]) -> Callable[[Scope], dict[str, Value]]:
    for name, count in Counter(each.name for each in attributes).items():
        if count > 1:
            second = [each for each in attributes if each.name == name][1]
            return _failing_code(f"The attribute '{name}' is set twice", builder.place(second))
    literals = {each.name: scalar_of(each.value) for each in attributes if each.name != "*"}
    computed = [
        (each.name, MISSING if each.name in _APPENDED else local_name(each.value), _value(builder, each))
        for each in attributes
        if literals.get(each.name) is MISSING
    ]
    splats = [(builder.build(each.value), builder.place(each)) for each in attributes if each.name == "*"]

    def evaluate(scope: Scope) -> dict[str, Value]:
        parameters = literals.copy()
        variables = scope.variables
        for name, local, code in computed:
            parameters[name] = variables[local] if local in variables else code(scope)
        for code, place in splats:
            for name, value in attribute_hash(code(scope), place).items():
                if name in parameters:
                    raise PuppetError(f"The attribute '{name}' is set twice", place)
                parameters[name] = value
        return parameters

    return evaluate


def _failing_code(message: str, place: Place) -> Callable[[Scope], NoReturn]:
    """Puppet finds this fault only when it reaches it, so code that it never runs may hold one."""

    def refuse(scope: Scope) -> NoReturn:
        raise PuppetError(message, place)

    return refuse


def _value(builder: Builder, attribute: nodes.Attribute) -> Code:
    code = builder.build(attribute.value)
    if attribute.name in _APPENDED:
        return lambda scope: _unshared(code(scope))
    return code


def _unshared(value: Value) -> Value:
    """Arrows append to `before` and `notify` in place, which must not reach the variable that the array came from."""
    return value.copy() if type(value) is list else value


def attribute_hash(value: Value, place: Place | None) -> dict[str, Value]:
    if type(value) is not dict:
        raise PuppetError(f"Attributes must be given as a Hash, not as {inspect(value)}", place)
    for name in value:
        if type(name) is not str:
            raise PuppetError("An attribute's name must be a String", place)
    return {name: _unshared(item) if name in _APPENDED else item for name, item in value.items()}


def _settings(builder: Builder, attributes: list[nodes.Attribute]) -> Callable[[Scope], dict[str, Setting]]:
    evaluate = _attributes(builder, attributes)
    places = {each.name: builder.place(each) for each in attributes}
    appending = {each.name for each in attributes if each.appends}

    def settings(scope: Scope) -> dict[str, Setting]:
        source = scope.frame.definition
        return {
            name: Setting(value, source, places.get(name) or places["*"], name in appending)
            for name, value in evaluate(scope).items()
        }

    return settings


def _type_name(builder: Builder, node: nodes.Node) -> Callable[[Scope], str]:
    if type(node) is nodes.Word:
        name = node.name
        return lambda scope: name
    code = builder.build(node)
    place = builder.place(node)
    is_written_as_type = type(node.target if type(node) is nodes.Access else node) is nodes.TypeName

    def type_name(scope: Scope) -> str:
        value = code(scope)
        if is_written_as_type and isinstance(value, ClassType) and value.class_name is None:
            return "class"
        if is_written_as_type and isinstance(value, ResourceType) and value.type_name and value.title is None:
            return value.type_name.lower()
        raise PuppetError(f"{inspect(value)} is not a resource type", place, "Use Resource[$name] for a computed one.")

    return type_name


def _titles(value: Value, seen: set[Value], place: Place) -> list[Value]:
    titles = flatten([value])
    for title in titles:
        if title is not DEFAULT and (type(title) is not str or not title):
            raise PuppetError(f"A title must be a String that is not empty, not {inspect(title)}", place)
        if title in seen:
            raise PuppetError(f"The title {inspect(title)} is in this declaration twice", place)
        seen.add(title)
    return titles


def resources(builder: Builder, node: nodes.ResourceDeclaration) -> Code:
    place = builder.place(node)
    form = node.form
    type_name = _type_name(builder, node.type)
    bodies = [
        (
            builder.build(body.title),
            builder.place(body.title),
            _attributes(builder, body.attributes),
            {each.name: builder.place(each) for each in body.attributes},
        )
        for body in node.bodies
    ]

    def declare(scope: Scope) -> list[Value]:
        name = type_name(scope)
        seen: set[Value] = set()
        evaluated = []
        shared: dict[str, Value] = {}
        try:
            for title, title_place, attributes, places in bodies:
                titles = _titles(title(scope), seen, title_place)
                parameters = attributes(scope)
                if DEFAULT in titles:
                    titles.remove(DEFAULT)
                    shared = parameters
                evaluated.append((titles, parameters, places))
            references = []
            for titles, parameters, places in evaluated:
                references += scope.compilation.declare_all(
                    scope, name, titles, shared | parameters, form, place, places
                )
        except PuppetError as error:
            error.at(place)
            raise
        return references

    if len(bodies) > 1:
        return declare
    only_title, only_place, only_attributes, only_places = bodies[0]

    def declare_one(scope: Scope) -> list[Value]:
        name = type_name(scope)
        try:
            title = only_title(scope)
            if type(title) is str and title:
                titles = [title]
            else:
                titles = [each for each in _titles(title, set(), only_place) if each is not DEFAULT]
            return scope.compilation.declare_all(scope, name, titles, only_attributes(scope), form, place, only_places)
        except PuppetError as error:
            error.at(place)
            raise

    return declare_one


def defaults(builder: Builder, node: nodes.ResourceDefaults) -> Code:
    place = builder.place(node)
    type_name = _type_name(builder, node.type)
    settings = _settings(builder, node.attributes)

    def set_defaults(scope: Scope) -> Value:
        name = capitalized(type_name(scope))
        if name == "Class":
            raise PuppetError("Classes cannot be given defaults", place)
        scope.compilation.affect(_add_defaults, scope.frame, name, settings(scope))
        return ResourceType(name, None)

    return set_defaults


def _add_defaults(compilation: Compilation, frame: Frame, type_name: str, settings: dict[str, Setting]) -> None:
    for attribute, setting in settings.items():
        earlier = frame.defaults.setdefault(type_name, {}).setdefault(attribute, setting)
        if earlier is not setting:
            raise PuppetError(f"{type_name} already has a default for '{attribute}' at {earlier.place}", setting.place)
    compilation.types_with_defaults.add(type_name)


def add_override(compilation: Compilation, reference: ResourceType, change: Override) -> None:
    assert reference.type_name is not None
    assert reference.title is not None
    compilation.overrides.add(capitalized(reference.type_name), reference.title, change)


def override(builder: Builder, node: nodes.ResourceOverride) -> Code:
    place = builder.place(node)
    target = builder.build(node.target)
    settings = _settings(builder, node.attributes)

    def apply(scope: Scope) -> Value:
        references = target(scope)
        change = Override(settings(scope), scope.frame.definition, place)
        for each in flatten([references]):
            if not isinstance(each, ResourceType) or each.type_name in (None, "Class") or each.title is None:
                raise PuppetError(f"Only a reference to a resource can be overridden, not {inspect(each)}", place)
            try:
                scope.compilation.affect(add_override, each, change)
            except PuppetError as error:
                raise error.at(place) from None
        return references

    return apply


def _query(builder: Builder, node: nodes.Node) -> Callable[[Scope], Query]:
    if not isinstance(node, nodes.Binary):
        raise PuppetError("A collector's query must compare an attribute with == or !=", builder.place(node))
    operator = node.operator
    place = builder.place(node)
    if operator in ("and", "or"):
        first, second = _query(builder, node.left), _query(builder, node.right)
        return lambda scope: Query(operator, first(scope), second(scope))
    left, right = builder.build(node.left), builder.build(node.right)

    def comparison(scope: Scope) -> Query:
        name = to_text(left(scope))
        value = right(scope)
        if name == "tag" and operator == "==":
            tags = value if type(value) is list else [value]
            if any(type(tag) in (int, float) for tag in tags):
                raise PuppetError("A number cannot be a tag", place)
            value = [to_text(tag).lower() for tag in tags]
        return Query(operator, name, value)

    return comparison


def collector(builder: Builder, node: nodes.Collector) -> Code:
    place = builder.place(node)
    name = capitalized(node.type.name)
    exported = node.exported
    query = _query(builder, node.query) if node.query else None
    settings = _settings(builder, node.attributes) if node.attributes else None

    def collect(scope: Scope) -> Collector:
        if name == "Class":
            raise PuppetError("Classes cannot be collected", place)
        try:
            kind = scope.compilation.loader.required_kind(name.lower())
        except PuppetError as error:
            raise error.at(place) from None
        change = Override(settings(scope), scope.frame.definition, place) if settings else None
        test = query(scope) if query else None

        def add(compilation: Compilation) -> Collector:
            made = (
                ExportCollector(scope, kind, name, test, change, place)
                if exported
                else Collector(scope, name, test, change)
            )
            compilation.collectors.append(made)
            return made

        compilation = scope.compilation
        if compilation.tracer is None:
            return add(compilation)
        return compilation.tracer.effect((collect, scope.frame, test, change), partial(add, compilation))

    return collect


def _ends(scope: Scope, value: Value) -> list[Value]:
    ends = []
    for each in flatten([value]):
        if type(each) is str:
            each = scope.compilation.parse_type(each)
        if not isinstance(each, ResourceType | ClassType | Collector):
            raise PuppetError(f"An arrow joins resources, classes and collectors, not {inspect(each)}")
        ends.append(each)
    return list(dict.fromkeys(ends)) if len(ends) > 1 else ends


def _as_references(ends: list[Value]) -> list[Value]:
    return [end if isinstance(end, Collector) else reference_text(end) for end in ends]


def relationship(builder: Builder, node: nodes.Relationship) -> Code:
    left = builder.build(node.left)
    right = builder.build(node.right)
    place = builder.place(node)
    operator = node.operator

    def relate(scope: Scope) -> list[Value]:
        first, second = left(scope), right(scope)
        try:
            lefts, rights = _ends(scope, first), _ends(scope, second)
            sources, targets = _as_references(lefts), _as_references(rights)
        except PuppetError as error:
            raise error.at(place) from None
        scope.compilation.affect(add_arrows, sources, targets, operator, place)
        return rights or lefts

    return relate


def add_arrows(compilation: Compilation, lefts: list[Value], rights: list[Value], operator: str, place: Place) -> None:
    if len(rights) == 1 and isinstance(rights[0], Collector):
        rights[0].fallback_sources = lefts
    sources, targets = (rights, lefts) if operator[0] == "<" else (lefts, rights)
    attribute = ARROW_ATTRIBUTES[operator]
    compilation.arrows += [Arrow(source, target, attribute, place) for source in sources for target in targets]
