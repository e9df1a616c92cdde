"""Finds what a capitalized name means: a core type, an alias or a resource type."""

from __future__ import annotations

from typing import TYPE_CHECKING

from muster_language.catalog.core_types import CORE_TYPES
from muster_language.errors import PuppetError, did_you_mean
from muster_language.evaluator.scope import Code
from muster_language.evaluator.units import Unit, module_unit
from muster_language.types import AliasType, PType, ResourceType, core_type
from muster_model.reference import capitalized

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation


class TypeNames:
    """One compile's resolver of type names, which loads aliases when they are first named."""

    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation
        self._resolving: dict[str, PType] = {}
        self._home = ""
        """The path of the file whose own aliases are in sight."""

    def find(self, name: str) -> PType | None:
        return self._compilation.inputs.remembered(("type", name), self._outermost, name, "")

    def required(self, name: str, home: str = "") -> PType:
        found = self.find(name)
        if found is None and home:
            found = self._compilation.inputs.remembered(("type", name, home), self._outermost, name, home)
        if found is None:
            module_name = name.partition("::")[0].lower()
            known = [*self._compilation.site.aliases, *self._compilation.loader.names_in(module_name, "types")]
            known += self._compilation.loader.names_in(module_name, "manifests")
            known += [*CORE_TYPES, "String", "Integer", "Boolean", "Array", "Hash", "Optional", "Variant", "Enum"]
            raise PuppetError(f"Unknown type {name}", hint=did_you_mean(name, map(capitalized, known)))
        return found

    def within_alias(self, name: str) -> PType:
        """An unknown name in an alias is no error; it becomes a type that nothing matches."""
        reference = core_type("TypeReference")
        assert reference is not None
        return self._resolve(name.lower()) or reference.parameterize([name])

    def _outermost(self, name: str, home: str) -> PType | None:
        """Aliases may refer to each other, so the inner ones are resolved anew and their reads go with this one."""
        outer = self._resolving, self._home
        self._resolving = {}
        self._home = home
        try:
            return core_type(name) or self._resolve(name.removeprefix("::").lower())
        finally:
            self._resolving, self._home = outer

    def _resolve(self, name: str) -> PType | None:
        if name in self._resolving:
            return self._resolving[name]
        if name.startswith("puppet::lookup"):
            return self._compilation.providers.lookup_type(name)
        found = self._alias(name)
        if found is None:
            if self._compilation.loader.kind(name):
                return ResourceType(capitalized(name), None)
            found = self._alias_in_manifest(name)
        if found is None:
            return self._data_type(name)
        self._resolving[name] = alias = AliasType(found[0])
        return alias.resolve(found[1](self._compilation.top))

    def _alias_in_manifest(self, name: str) -> tuple[str, Code] | None:
        """Puppet knows the aliases of each manifest that it has read. These are the ones that it surely has."""
        units: list[Unit | None] = [*self._compilation.loader.manifests_for(name)]
        module, in_manifests, _ = self._home.rpartition("/manifests/")
        if in_manifests and self._home.endswith(".pp"):
            units += [
                self._compilation.inputs.parsed(path, module_unit)
                for path in (self._home, f"{module}/manifests/init.pp")
            ]
        return next((unit.aliases[name] for unit in units if unit and name in unit.aliases), None)

    def _data_type(self, name: str) -> PType | None:
        compilation = self._compilation
        file = f"lib/puppet/datatypes/{name.replace('::', '/')}.rb"
        for module in compilation.layout.modules_with(file):
            return compilation.ruby.data_type(name, f"{compilation.layout.module(module)}/{file}")
        return None

    def _alias(self, name: str) -> tuple[str, Code] | None:
        compilation = self._compilation
        if name in compilation.site.aliases or "::" not in name:
            return compilation.site.aliases.get(name)
        if name.startswith("environment::"):
            unit = compilation.inputs.parsed(f"types/{name.replace('::', '/')}.pp", module_unit)
        else:
            unit = compilation.loader.module_file(name, "types")
        if unit is not None and name not in unit.aliases:
            raise PuppetError(f"This file must define the type {capitalized(name)}", unit.source.at_line(1))
        return unit.aliases[name] if unit else None
