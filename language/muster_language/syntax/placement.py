"""What a manifest in a module may hold."""

from muster_language.errors import Place, PuppetError
from muster_language.syntax import nodes

_NAMED = (nodes.ClassDefinition, nodes.DefineDefinition, nodes.FunctionDefinition)


def check_module_manifest(manifest: nodes.Manifest, name: str) -> None:
    """Refuses all but definitions under `name`, the name that the file's path implies."""
    for statement in manifest.body.statements:
        if not isinstance(statement, (*_NAMED, nodes.TypeAlias)):
            place = Place(manifest.source, statement.start, statement.end)
            raise PuppetError("In a module, code must be inside a class, a defined type or a function", place)
    for definition in manifest.definitions:
        if isinstance(definition, _NAMED) and not definition.name.startswith(name.lower()):
            place = Place(manifest.source, definition.start, definition.end)
            raise PuppetError(f"{definition.name} can't be defined in this file, which is for {name}", place)
