"""Classes, defined types and nodes, and what evaluating one does."""

from __future__ import annotations

from functools import cached_property
from sys import intern
from typing import TYPE_CHECKING

from muster_language.catalog.names import tags_of
from muster_language.catalog.passed import MAY_HOLD_REFERENCES, as_passed
from muster_language.catalog.resource import Resource
from muster_language.catalog.schema import METAPARAMETERS, settable
from muster_language.errors import Place, PuppetError, Source
from muster_language.evaluator.builder import Builder
from muster_language.evaluator.jumps import Next, Return
from muster_language.evaluator.scope import Code, Frame, Scope
from muster_language.evaluator.signature import Signature
from muster_language.syntax import nodes
from muster_language.values import Sensitive, Value
from muster_model.reference import capitalized

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation


class Definition:
    """A class, defined type or node as a manifest defines it.

    Its code is built when it is first evaluated, and then serves every compile of the same file.
    """

    keyword = ""

    def __init__(
        self, name: str, module_name: str, source: Source, parameters: list[nodes.Parameter], body: nodes.Node
    ) -> None:
        self.name = intern(name)
        self.module_name = module_name
        self.type_name = intern(capitalized(name if self.keyword == "define" else self.keyword))
        self.attributes = frozenset(parameter.name for parameter in parameters)
        self.settable = settable(self.attributes)
        self.tags = tags_of(self.type_name)
        self.place = Place(source, body.start, body.start)
        self._source = source
        self._parameters = parameters
        self._body = body
        for parameter in parameters:
            if parameter.name in METAPARAMETERS and parameter.default is None:
                message = f"${parameter.name} is a metaparameter, so as a parameter of {name} it needs a default"
                raise PuppetError(message, Place(source, parameter.start, parameter.end))

    @cached_property
    def signature(self) -> Signature:
        signature = Signature(Builder(self._source), self._parameters)
        # Puppet works out the types of the site's definitions before there is a top scope.
        if signature.typed_by_variables and not self.module_name:
            name = signature.typed_by_variables[0]
            raise PuppetError(f"Outside a module, the type of ${name} cannot use a variable", signature.places[name])
        return signature

    @cached_property
    def body(self) -> Code:
        return Builder(self._source).build_body(self._body)

    def evaluate(self, compilation: Compilation, resource: Resource) -> None:
        raise NotImplementedError

    def _open_scope(self, compilation: Compilation, resource: Resource, caller: Frame, parent: Scope) -> Scope:
        return Scope(compilation, Frame(resource, self, caller, caller.outermost), parent, {})

    def _name_modules(self, scope: Scope) -> None:
        assert scope.frame.caller is not None
        scope.variables.update(
            module_name=self.module_name, caller_module_name=scope.frame.caller.definition.module_name
        )

    def _enter(self, scope: Scope, resource: Resource) -> None:
        if scope.compilation.tracer is None:
            self._bind(scope, resource)
        else:
            scope.compilation.tracer.bind(self._bind, scope, resource)

    def _bind(self, scope: Scope, resource: Resource) -> None:
        """Gives a new scope all the variables that its body starts with."""
        raise NotImplementedError

    def _bind_parameters(self, scope: Scope, resource: Resource) -> None:
        resource.check_attributes()
        parameters = resource.parameters
        signature = self.signature
        given = parameters.copy()
        given.pop("name", None)
        for name, value in given.items():
            if type(value) in MAY_HOLD_REFERENCES:
                given[name] = as_passed(value)
                if name in signature.places:
                    # The variable and the parameter are one value, which Ruby may change in place.
                    parameters[name] = given[name]
        signature.bind_names(scope, given, resource.ref, resource.place)
        variables = scope.variables
        for name in signature.defaults_in_catalog:
            if parameters.get(name) is None:
                value = variables[name]
                parameters[name] = variables[name] = as_passed(value) if type(value) in MAY_HOLD_REFERENCES else value
        if "tag" in signature.defaults:
            resource.tag(parameters.get("tag"))

    def _run_body(self, scope: Scope) -> None:
        try:
            self.body(scope)
        except (Next, Return):
            return

    def check_unevaluated(self, compilation: Compilation, resource: Resource) -> None:
        """Checks the parameters of a resource that stayed virtual, or was overridden after it was evaluated."""
        resource.check_attributes()
        signature = self.signature
        parameters = resource.parameters
        for name in signature.required:
            if name not in parameters:
                raise PuppetError(f"{resource.ref} needs a value for its parameter '{name}'", resource.place)
        for name, expected in signature.checks(compilation.top).types.items():
            if name in parameters and not expected.matches(parameters[name]):
                signature.check_unmatched(compilation, resource.ref, name, expected, parameters[name], resource.place)


class Define(Definition):
    """A defined type, whose body runs once for each instance."""

    keyword = "define"

    def evaluate(self, compilation: Compilation, resource: Resource) -> None:
        assert resource.frame is not None
        scope = self._open_scope(compilation, resource, resource.frame, resource.frame.outermost)
        self._enter(scope, resource)
        self._run_body(scope)

    def _bind(self, scope: Scope, resource: Resource) -> None:
        self._name_modules(scope)
        title = resource.title if resource.number is None else resource.number
        name = resource.parameters.get("name")
        scope.variables["title"] = title
        scope.variables["name"] = title if name is None else name
        self._bind_parameters(scope, resource)


class Class(Definition):
    """A class, whose body runs once, with Hiera's values for the parameters that were not given."""

    keyword = "class"
    parent: str | None = None

    @cached_property
    def _keys(self) -> list[tuple[str, str]]:
        return [(parameter.name, f"{self.name}::{parameter.name}") for parameter in self._parameters]

    def evaluate(self, compilation: Compilation, resource: Resource) -> None:
        assert resource.frame is not None
        caller = resource.frame
        parent = resource.frame.outermost
        if self.parent is not None:
            base = compilation.loader.ancestors(self)[0]
            compilation.evaluate(compilation.ensure_class(resource.frame, base))
            if base.name not in compilation.class_scopes:
                raise PuppetError(f"{self.name} is needed before {base.name}, which it inherits", resource.place)
            parent = compilation.class_scopes[base.name]
            caller = parent.frame
        scope = self._open_scope(compilation, resource, caller, parent)
        compilation.catalog.add_class(self.name)
        self._enter(scope, resource)
        self._join_stage(compilation, resource, resource.frame.resource)
        self._run_body(scope)

    def _bind(self, scope: Scope, resource: Resource) -> None:
        self._name_modules(scope)
        self._look_up_parameters(scope, resource.parameters)
        scope.variables.update(title=self.name, name=str(resource.parameters.get("name") or self.name).lower())
        scope.compilation.class_scopes[self.name] = scope
        self._bind_parameters(scope, resource)

    def _look_up_parameters(self, scope: Scope, parameters: dict[str, Value]) -> None:
        if wanted := [each for each in self._keys if parameters.get(each[0]) is None]:
            scope.compilation.hiera.fill_parameters(scope, wanted, parameters)

    def _join_stage(self, compilation: Compilation, resource: Resource, declarer: Resource) -> None:
        named = resource.parameters.get("stage") or declarer.parameters.get("stage")
        title = "main" if named is None else named
        if type(named) is Sensitive:
            title = named.value
        stage = compilation.catalog.find("Stage", str(title))
        if stage is None:
            message = f"{resource.ref} is in the stage '{named}', which is not declared"
            raise PuppetError(message, resource.place_of("stage"), compilation.catalog.suggest(f"Stage[{named}]"))
        if stage.title != "main" and resource.parameters.get("stage") is None:
            resource.parameters["stage"] = stage.title
        compilation.catalog.contain(stage, resource)


class NodeBlock(Definition):
    """A node definition, under one of its names."""

    keyword = "node"

    def evaluate(self, compilation: Compilation, resource: Resource) -> None:
        scope = self._open_scope(compilation, resource, compilation.top.frame, compilation.top)
        scope.frame.outermost = compilation.node_scope = scope
        self._name_modules(scope)
        scope.variables.update(title=self.name, name=self.name)
        scope.matches = compilation.node_match
        compilation.catalog.add_class(self.name)
        self.body(scope)
