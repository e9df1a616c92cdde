"""Loads a resource type that a module ships as `lib/muster/types/NAME.py`."""

import os
import sys
from types import ModuleType
from typing import Any

from muster_agent.errors import ResourceError
from muster_agent.resource import Context, ResourceType


def find_python_type(name: str, context: Context) -> ResourceType[Any, Any] | None:
    for folder in context.modules.values() if name.isidentifier() else ():
        path = os.path.join(folder, "lib", "muster", "types", name + ".py")
        if os.path.isfile(path):
            return _class_in(path)(context)
    return None


def _class_in(path: str) -> type[ResourceType[Any, Any]]:
    """The file is run afresh for each run, so a new version takes effect at once and no bytecode is left beside it."""
    module = ModuleType(f"<{path}>")
    module.__file__ = path
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    # Dataclasses look their module up by name while they are being defined.
    sys.modules[module.__name__] = module
    try:
        exec(code, vars(module))
    except SystemExit:
        raise ResourceError(f"{path} tried to exit as it was loaded") from None
    finally:
        del sys.modules[module.__name__]
    for member in vars(module).values():
        if isinstance(member, type) and issubclass(member, ResourceType) and _declares(member, module):
            return member
    raise ResourceError(f"{path} has no subclass of ResourceType that sets `parameters`")


def _declares(member: type, module: ModuleType) -> bool:
    return member.__module__ == module.__name__ and "parameters" in vars(member)
