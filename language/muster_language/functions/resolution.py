"""Finds a function by name: the embedder's, a built-in, the site's or a module's."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from muster_language.errors import CallError, PuppetError, did_you_mean
from muster_language.evaluator.loader import NAME
from muster_language.evaluator.scope import Function, Scope
from muster_language.evaluator.units import module_unit
from muster_language.functions.index import builtin_function, builtin_names
from muster_language.values import Block, Value

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation
    from muster_language.types import PType


class RubyFile(NamedTuple):
    """The file that defines a Ruby function, in the modern API or the legacy one."""

    path: str
    legacy: bool
    module: str = ""


def find_function(compilation: Compilation, name: str) -> Function | None:
    if function := compilation.own_functions.get(name) or compilation.site.functions.get(name):
        return function
    # Puppet has this one only where PuppetDB is set up, so elsewhere a module can stand in for it.
    if name == "puppetdb_query" and not compilation.in_fleet:
        return _code_function(compilation, name) or builtin_function(name)
    return builtin_function(name) or _code_function(compilation, name)


def _code_function(compilation: Compilation, name: str) -> Function | None:
    if not NAME.match(name):
        return None
    if files := compilation.inputs.remembered(("ruby function", name), _ruby_files, compilation, name):
        return compilation.ruby.function(name, *files[0][:2]) if len(files) == 1 else _nearest(name, files)
    function = compilation.inputs.remembered(("puppet function", name), _puppet_function, compilation, name)
    if function is None:
        from muster_language.functions import python

        function = python.load(compilation, name)
    return function or compilation.inputs.remembered(
        ("function in a manifest", name), _function_in_manifest, compilation, name
    )


def result_type(compilation: Compilation, name: str, arguments: list[Value]) -> PType | None:
    function = find_function(compilation, name)
    if function is None:
        raise unknown_function(compilation, name)
    if hasattr(function, "result_type"):
        declared: PType | None = function.result_type(compilation, arguments)
        return declared
    files = compilation.inputs.remembered(("ruby function", name), _ruby_files, compilation, name)
    return compilation.ruby.overloads(files[0].path).result_type(arguments) if files and not files[0].legacy else None


def _ruby_files(compilation: Compilation, name: str) -> list[RubyFile]:
    layout = compilation.layout
    inputs = compilation.inputs
    modern = f"lib/puppet/functions/{name.replace('::', '/')}.rb"
    legacy = f"lib/puppet/parser/functions/{name}.rb"
    namespace, qualified, _ = name.partition("::")
    if (not qualified or namespace == "environment") and inputs.is_file(modern):
        return [RubyFile(modern, False)]
    if qualified:
        module = layout.module(namespace)
        return [RubyFile(f"{module}/{modern}", False)] if module and inputs.is_file(f"{module}/{modern}") else []
    files: dict[str, RubyFile] = {}
    for file in (modern, legacy):
        for module_name in layout.modules_with(file):
            folder = f"{layout.module(module_name)}/"
            files.setdefault(module_name, RubyFile(folder + file, file == legacy, folder))
    return list(files.values())


def _nearest(name: str, files: list[RubyFile]) -> Function:
    """When several modules have a function of one name, each module calls its own."""

    def function(scope: Scope, arguments: list[Value], block: Block | None) -> Value:
        caller = scope.compilation.place.source.path if scope.compilation.place else ""
        file = next((file for file in files if caller.startswith(file.module)), files[0])
        return scope.compilation.ruby.function(name, file.path, file.legacy)(scope, arguments, block)

    return function


def _puppet_function(compilation: Compilation, name: str) -> Function | None:
    if "::" not in name or name.startswith("environment::"):
        unit = compilation.inputs.parsed(f"functions/{name.replace('::', '/')}.pp", module_unit)
    else:
        unit = compilation.loader.module_file(name, "functions")
    if unit is not None and name not in unit.functions:
        raise PuppetError(f"This file must define the function {name}", unit.source.at_line(1))
    return unit.functions[name] if unit else None


def _function_in_manifest(compilation: Compilation, name: str) -> Function | None:
    return next(
        (unit.functions[name] for unit in compilation.loader.manifests_for(name) if name in unit.functions), None
    )


def unknown_function(compilation: Compilation, name: str) -> PuppetError:
    module_name = name.partition("::")[0]
    known = [*builtin_names(), *compilation.site.functions, *compilation.own_functions]
    known += compilation.loader.names_in(module_name, "functions")
    known += compilation.loader.names_in(module_name, f"lib/puppet/functions/{module_name}", ".rb")
    modules = [] if "::" in name else compilation.layout.module_names()
    for module in modules:
        for folder in ("lib/puppet/functions", "lib/puppet/parser/functions"):
            known += [each.partition("::")[2] for each in compilation.loader.names_in(module, folder, ".rb")]
    return CallError(f"Unknown function {name}()", hint=did_you_mean(name, known))
