"""Built-ins that declare resources, or ask about the catalog and the fleet."""

import json

from muster_language.catalog.names import split_reference
from muster_language.catalog.resource import Resource
from muster_language.errors import Place, PuppetError
from muster_language.evaluator.collectors import Realizer
from muster_language.evaluator.compilation import Compilation
from muster_language.evaluator.declarations import attribute_hash
from muster_language.evaluator.definitions import Class
from muster_language.evaluator.scope import Frame, Scope
from muster_language.functions.builtin import builtin
from muster_language.functions.legacy import legacy_arguments
from muster_language.types import ClassType, ResourceType
from muster_language.types.rich_data import to_rich_data
from muster_language.types.text import inspect, to_text
from muster_language.values import MISSING, Hash, Value, flatten, pairs


@builtin("create_resources", "String", "Hash", "Hash?", scope=True)
def create_resources(scope: Scope, name: str, instances: Hash, defaults: Hash | None = None) -> None:
    compilation = scope.compilation
    place = scope.compilation.place
    instances, defaults = legacy_arguments([instances, defaults or {}], "create_resources")
    if name.startswith("@@"):
        form = "exported"
    elif name.startswith("@"):
        form = "virtual"
    else:
        form = "regular"
    type_name = name.lstrip("@").lower()
    shared = attribute_hash(defaults, place)
    for title, parameters in pairs(instances):
        titles = title if type(title) is list else [title]
        if any(type(each) not in (str, int, float) for each in titles):
            raise PuppetError(f"A title must be a String, not {inspect(title)}")
        attributes = shared | attribute_hash(parameters, place)
        references = compilation.declare_all(
            scope, type_name, [to_text(each) for each in titles], attributes, form, place
        )
        for given, reference in zip(titles, references, strict=True):
            if type(given) is not str and (resource := compilation.catalog.resolve(reference)):
                compilation.affect(_keep_number, resource, given)


def _keep_number(compilation: Compilation, resource: Resource, title: float) -> None:
    """Puppet keeps such a title a number, so it makes no tag."""
    resource.number = title
    resource.tags.pop(resource.title, None)
    resource.tag(resource.parameters.get("tag"))


@builtin("realize", "Any+", scope=True)
def realize(scope: Scope, *references: Value) -> None:
    wanted = flatten(references)
    for each in wanted:
        if split_reference(each) is None:
            raise PuppetError(f"realize() needs references such as User['ann'], not {inspect(each)}")
    scope.compilation.affect(_realize, wanted, scope.compilation.place)


def _realize(compilation: Compilation, references: list[Value], place: Place | None) -> None:
    compilation.collectors.append(Realizer(compilation.catalog, references, place))


@builtin("defined", "Variant[String, Type[CatalogEntry], Type[Type[CatalogEntry]]]+", scope=True)
def defined(scope: Scope, *things: Value) -> bool:
    return any(_is_defined(scope, thing) for thing in things)


def _is_defined(scope: Scope, thing: Value) -> bool:
    compilation = scope.compilation
    if type(thing) is str:
        if thing.startswith("$") and len(thing) > 1:
            return thing.lstrip("$:") in ("module_name", "caller_module_name") or _has_variable(scope, thing[1:])
        name = thing.lower()
        return name in ("main", "settings") or bool(
            compilation.loader.kind(name) or compilation.loader.definition(name)
        )
    if split_reference(thing) is not None:
        return compilation.catalog.resolve(thing) is not None
    if isinstance(thing, ResourceType) and thing.type_name is not None:
        return compilation.loader.kind(thing.type_name.lower()) is not None
    inner = getattr(thing, "inner", None)
    if isinstance(inner, ClassType) and inner.class_name is not None:
        return isinstance(compilation.loader.definition(inner.class_name), Class)
    if isinstance(inner, ResourceType):
        return _is_defined(scope, inner)
    raise PuppetError(f"defined() needs a particular class or type, not {thing}")


def _has_variable(scope: Scope, name: str) -> bool:
    if name.isascii() and name.isdigit():
        return scope.capture(0) is not None
    class_name, _, leaf = name.removeprefix("::").rpartition("::")
    # Unlike reading `$a::x`, this also finds an `$x` that the class merely sees.
    other = scope.compilation.class_scopes.get(class_name) if class_name else None
    return (other.find(leaf) if other else scope.peek(name)) is not MISSING


@builtin("tag", "Any+", scope=True)
def tag(scope: Scope, *tags: Value) -> None:
    scope.compilation.affect(_tag, scope.frame, list(tags))


def _tag(compilation: Compilation, frame: Frame, tags: list[Value]) -> None:
    frame.resource.tag(tags)


@builtin("tagged", "Any+", scope=True)
def tagged(scope: Scope, *tags: Value) -> bool:
    return scope.compilation.affect(_is_tagged, scope.frame, [to_text(each).lower() for each in tags])


def _is_tagged(compilation: Compilation, frame: Frame, names: list[str]) -> bool:
    return all(name in compilation.catalog.tags or frame.resource.tagged([name]) for name in names)


@builtin("puppetdb_query", "Variant[String, Array]", scope=True)
def puppetdb_query(scope: Scope, query: str | list[Value]) -> list[Value]:
    return scope.compilation.inputs.query(query if isinstance(query, str) else json.dumps(to_rich_data(query)))
