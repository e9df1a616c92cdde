"""Finds classes, defined types and resource types by name."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from muster_language.catalog.core_types import BUNDLED_TYPES, CORE_TYPES
from muster_language.catalog.plugin_types import plugin_schema
from muster_language.catalog.schema import Schema
from muster_language.errors import PuppetError, did_you_mean
from muster_language.evaluator.definitions import Class, Define, Definition
from muster_language.evaluator.units import Unit, module_unit
from muster_language.syntax.placement import check_module_manifest
from muster_language.syntax.validation import check_repeated_keys

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation

NAME: Final = re.compile(r"\w+(::\w+)*\Z", re.ASCII)


class Loader:
    """One compile's autoloader, which goes from a name to the module's file that defines it.

    Names given to it are in lower case.
    """

    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation
        self.kinds: dict[str, Schema | Define] = {**CORE_TYPES}
        """What `required_kind` has given. Only declarations may use it, since it records no read."""

    def module_file(self, name: str, folder: str) -> Unit | None:
        """The file in a module's `manifests`, `functions` or `types` that a qualified name leads to."""
        module_name, *rest = name.split("::")
        module = self._compilation.layout.module(module_name) if NAME.match(name) else None
        if module is None:
            return None
        unit = self._compilation.inputs.parsed(f"{module}/{folder}/{'/'.join(rest) or 'init'}.pp", module_unit)
        if unit is not None:
            check_module_manifest(unit.manifest, name)
            check_repeated_keys(unit.manifest, self._compilation.settings)
        return unit

    def manifests_for(self, name: str) -> Iterator[Unit]:
        """Puppet reads a module's init.pp first, then the name's own file, then those of the names around it."""
        parts = name.split("::")
        for length in (1, *range(len(parts), 1, -1)):
            if unit := self.module_file("::".join(parts[:length]), "manifests"):
                yield unit

    def definition(self, name: str) -> Definition | None:
        return self._compilation.inputs.remembered(("definition", name), self._autoload, name.removeprefix("::"))

    def _autoload(self, name: str) -> Definition | None:
        if name in self._compilation.site.definitions:
            return self._compilation.site.definitions[name]
        return next((unit.definitions[name] for unit in self.manifests_for(name) if name in unit.definitions), None)

    def required_class(self, name: str) -> Class:
        found = self.definition(name)
        if isinstance(found, Class):
            return found
        hint = f"{name} is a defined type: declare it with {name} {{ 'title': }}" if found else self._hint(name, [])
        raise PuppetError(f"Unknown class {name.removeprefix('::')}", hint=hint)

    def ancestors(self, definition: Definition) -> list[Class]:
        """The classes that a class inherits, nearest first."""
        chain: list[Class] = []
        while isinstance(definition, Class) and definition.parent is not None:
            try:
                parent = self.required_class(definition.parent)
            except PuppetError as error:
                raise error.at(definition.place) from None
            if parent in chain:
                raise PuppetError(f"The class {parent.name} inherits from itself", definition.place)
            chain.append(parent)
            definition = parent
        return chain

    def kind(self, name: str) -> Schema | Define | None:
        """The resource type or defined type of that name."""
        # A schema from Ruby may parse titles in the environment that made it, so it is not kept for the next.
        inputs = self._compilation.inputs
        return CORE_TYPES.get(name) or inputs.remembered(("kind", name), self._kind, name, lasting=False)

    def _kind(self, name: str) -> Schema | Define | None:
        name = name.removeprefix("::")
        schema = (CORE_TYPES.get(name) or self._schema(name)) if "::" not in name and NAME.match(name) else None
        found = schema or self.definition(name) or BUNDLED_TYPES.get(name)
        return found if isinstance(found, Schema | Define) else None

    def _schema(self, name: str) -> Schema | None:
        compilation = self._compilation
        file = f"lib/puppet/type/{name}.rb"
        if plugin := plugin_schema(name, compilation.layout, compilation.inputs):
            return plugin
        for module in compilation.layout.modules_with(file):
            return compilation.ruby.schema(name, f"{compilation.layout.module(module)}/{file}")
        if compilation.inputs.is_file(file):
            return compilation.ruby.schema(name, file)
        return None

    def required_kind(self, name: str) -> Schema | Define:
        found = self.kind(name)
        if found is None:
            is_class = self.definition(name) is not None
            hint = f"{name} is a class: use `include {name}`" if is_class else self._hint(name, list(CORE_TYPES))
            raise PuppetError(f"Unknown resource type {name}", hint=hint)
        self.kinds[name] = found
        if self._compilation.tracer is not None:
            self._compilation.tracer.loaded("kind", name)
        return found

    def names_in(self, module_name: str, folder: str, suffix: str = ".pp") -> list[str]:
        """The names that the files in a folder of a module stand for."""
        layout = self._compilation.layout
        module = layout.module(module_name)
        files = layout.files_under(f"{module}/{folder}") if module else []
        stems = [file[len(f"{module}/{folder}/") :].removesuffix(suffix) for file in files if file.endswith(suffix)]
        return [f"{module_name}::{stem.replace('/', '::')}".removesuffix("::init") for stem in stems]

    def _hint(self, name: str, known: list[str]) -> str | None:
        layout = self._compilation.layout
        name = name.removeprefix("::")
        module_name, qualified, rest = name.partition("::")
        known = [*known, *self._compilation.site.definitions, *self.names_in(module_name, "manifests")]
        if layout.module(module_name) is not None:
            file = f"{layout.module(module_name)}/manifests/{rest.replace('::', '/') or 'init'}.pp"
            return did_you_mean(name, known) or f"It would be defined in {file}."
        if fault := layout.module_fault(module_name):
            return f"The module {module_name} is left out: {fault}"
        known += [module + qualified + rest for module in layout.module_names()]
        return did_you_mean(name, known) or f"No module named {module_name} is in {':'.join(layout.modulepath)}."
