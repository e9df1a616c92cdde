"""Finds modules' tasks and scripts in one version of the code, by version 1 of Puppet's task specification.

Only the language can tell whether a value has a parameter's type, so that is left to `check_parameters` there.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from posixpath import basename, normpath, splitext
from typing import Any, Final

import msgspec
from msgspec import UNSET, Struct

from muster_model.actions import ActionFile, Implementation, InputMethod, Parameters, Task
from muster_model.errors import Refused
from muster_model.text import saved_text

NAME: Final = re.compile(r"[a-z][a-z0-9_]*")
"""Of a parameter, and of each half of a task's name."""
BUILTIN_PREFIX: Final = "muster::"
"""With it, a built-in task can be named even where a module has the same name."""
_MOUNTS: Final = ("files", "lib", "scripts", "tasks")
_NOT_TASKS: Final = (".md", ".conf")


class UnknownTask(Refused):
    """No module has a task of that name."""

    status = 404


class Parameter(Struct, frozen=True):
    """What a task's metadata says of one parameter."""

    type: str | None = None
    description: str | None = None
    sensitive: bool | None = False
    default: Any = UNSET


class _ListedImplementation(Struct, frozen=True):
    name: str
    requirements: tuple[str, ...] | None = None
    input_method: InputMethod | None = None
    files: tuple[str, ...] = ()
    remote: bool | None = None


class _Metadata(Struct, frozen=True):
    """A task's JSON file. Its other keys are for other tools."""

    description: str | None = None
    parameters: dict[str, Parameter] | None = None
    supports_noop: bool | None = False
    private: bool | None = False
    remote: bool | None = False
    input_method: InputMethod | None = None
    files: tuple[str, ...] = ()
    implementations: tuple[_ListedImplementation, ...] | None = None


class TaskDefinition(Struct, frozen=True):
    """A task as its module has it."""

    name: str
    description: str = ""
    parameters: dict[str, Parameter] | None = None
    """None takes any."""
    supports_noop: bool = False
    private: bool = False
    implementations: tuple[Implementation, ...] = ()
    """Without those for remote targets, which no node is."""
    builtin: str | None = None

    def with_defaults(self, given: Mapping[str, Any]) -> Parameters:
        """It refuses a name that the task can't take. A default also stands in for a null."""
        for name in given:
            if not NAME.fullmatch(name):
                raise Refused(f"Task {self.name}: {name[:100]!r} is not a valid name for a parameter")
            if self.parameters is not None and name not in self.parameters:
                takes = ", ".join(self.parameters) or "none"
                raise Refused(f"Task {self.name} has no parameter named {name[:100]!r}. It takes {takes}")
        defaults = {name: each.default for name, each in (self.parameters or {}).items() if each.default is not UNSET}
        return defaults | {name: value for name, value in given.items() if value is not None or name not in defaults}

    def action(
        self, checked: Parameters, *, noop: bool = False, run_as: str | None = None, secrets: Iterable[str] = ()
    ) -> Task:
        if noop and not self.supports_noop:
            raise Refused(f"Task {self.name} does not support noop")
        return Task(
            name=self.name,
            parameters=checked,
            sensitive=tuple(name for name, each in (self.parameters or {}).items() if each.sensitive),
            noop=noop,
            implementations=self.implementations,
            builtin=self.builtin,
            run_as=run_as,
            secrets=tuple(secrets),
        )


def read_word(word: str) -> Any:
    """What a value typed as text means, unless its parameter's type says otherwise: JSON if it is that, or itself."""
    try:
        return msgspec.json.decode(word)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return word


def _builtin(name: str, description: str, /, *, supports_noop: bool = False, **parameters: Parameter) -> TaskDefinition:
    return TaskDefinition(name, description, parameters, supports_noop, builtin=name)


BUILTIN_TASKS: Final = {
    definition.name: definition
    for definition in (
        _builtin("facts", "Gather the node's facts", supports_noop=True),
        _builtin(
            "package",
            "Install, upgrade, remove or inspect a package",
            action=Parameter("Enum[install, status, uninstall, upgrade]", "What to do"),
            name=Parameter("String[1]", "The package"),
            version=Parameter("Optional[String[1]]", "The version to install or upgrade to"),
            provider=Parameter("Optional[String[1]]", "The package manager, if not the system's own"),
        ),
        _builtin(
            "reboot",
            "Reboot the node, and wait until it is back",
            message=Parameter(r"Optional[Pattern[/\A[^-]/]]", "What to tell those who are logged in"),
            delay=Parameter("Integer[0]", "Seconds to wait first", default=0),
        ),
        _builtin(
            "service",
            "Start, stop, restart, enable, disable or inspect a service",
            action=Parameter("Enum[start, stop, restart, enable, disable, status]", "What to do"),
            name=Parameter("String[1]", "The service"),
            provider=Parameter("Optional[String[1]]", "The init system, if not the system's own"),
        ),
    )
}


class TaskLibrary:
    """The tasks and scripts of one version of an environment, with the built-in tasks.

    `modules` gives each module's folder, `digests` has every file of the version, and `read` gives a path's content.
    """

    def __init__(self, modules: Mapping[str, str], digests: Mapping[str, str], read: Callable[[str], bytes]) -> None:
        self._modules = modules
        self._digests = digests
        self._read = read

    def names(self) -> list[str]:
        """Private tasks too, and those whose metadata is at fault."""
        names = set(BUILTIN_TASKS)
        for module, files in self._task_files.items():
            names.update(module if _stem(file) == "init" else f"{module}::{_stem(file)}" for file in files)
        return sorted(names)

    def find(self, name: str) -> TaskDefinition:
        """A module's task takes the place of a built-in one."""
        module, separator, short = name.partition("::")
        short = short if separator else "init"
        files = self._task_files.get(module, [])
        if any(_stem(file) == short for file in files):
            try:
                return self._define(name, module, short, files)
            except Refused as error:
                raise Refused(f"Task {name} can't be used: {error}") from None
        if builtin := BUILTIN_TASKS.get(name.removeprefix(BUILTIN_PREFIX)):
            return builtin
        raise UnknownTask(f"Could not find a task named {name[:200]!r}. `muster task list` shows those that there are.")

    def script(self, name: str) -> ActionFile:
        """`MODULE/PATH` is looked for in the module's `files` folder, and then in the module itself."""
        module, _, path = normpath(name).partition("/")
        if folder := self._modules.get(module):
            for place in (f"{folder}/files/{path}", f"{folder}/{path}"):
                if place in self._digests:
                    return ActionFile(basename(path), self._digests[place])
        raise Refused(f"Could not find a script named {name[:200]!r}. Name it as MODULE/scripts/FILE.")

    @cached_property
    def _task_files(self) -> dict[str, list[str]]:
        """The names in each module's `tasks` folder that may be a task's."""
        owners = {f"{folder}/tasks": module for module, folder in self._modules.items()}
        found: dict[str, list[str]] = {}
        for path in self._digests:
            folder, _, file = path.rpartition("/")
            if folder in owners and NAME.fullmatch(_stem(file)) and not file.endswith(_NOT_TASKS):
                found.setdefault(owners[folder], []).append(file)
        return found

    def _define(self, name: str, module: str, short: str, files: list[str]) -> TaskDefinition:
        folder = f"{self._modules[module]}/tasks"
        metadata = self._metadata(f"{folder}/{short}.json") if f"{short}.json" in files else _Metadata()
        listed = metadata.implementations
        if listed is None:
            listed = (_ListedImplementation(_only_executable(folder, short, files)),)
        implementations = []
        for each in listed:
            path = f"{folder}/{each.name}"
            if path not in self._digests or "/" in each.name:
                raise Refused(f"its metadata names the implementation {each.name!r}, which is not in {folder}")
            extra = {file.path: file for named in (*each.files, *metadata.files) for file in self._extra_files(named)}
            if not (metadata.remote if each.remote is None else each.remote):
                executable = ActionFile(f"{module}/tasks/{each.name}", self._digests[path])
                method = each.input_method or metadata.input_method or "both"
                implementations.append(Implementation(executable, each.requirements or (), method, (*extra.values(),)))
        return TaskDefinition(
            name=name,
            description=metadata.description or "",
            parameters=metadata.parameters,
            supports_noop=bool(metadata.supports_noop),
            private=bool(metadata.private),
            implementations=tuple(implementations),
        )

    def _metadata(self, path: str) -> _Metadata:
        try:
            metadata = msgspec.json.decode(saved_text(self._read(path)).strip() or "{}", type=_Metadata)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise Refused(f"its metadata in {path} is not valid: {error}") from None
        for name in metadata.parameters or ():
            if not NAME.fullmatch(name):
                raise Refused(f"{path}: {name[:100]!r} is not a valid name for a parameter")
        return metadata

    def _extra_files(self, named: str) -> list[ActionFile]:
        """For one entry of `files`, which names a folder if it ends in a slash."""
        module, _, inside = named.partition("/")
        if module not in self._modules:
            raise Refused(f"it needs {named!r}, and there is no module {module!r}")
        if inside.partition("/")[0] not in _MOUNTS or normpath(named) != named.removesuffix("/"):
            raise Refused(f"it needs {named!r}, which is not a plain path in a module's {', '.join(_MOUNTS)}")
        place = f"{self._modules[module]}/{inside}"
        if place in self._digests:
            return [ActionFile(named, self._digests[place])]
        below = {path[len(place) :]: digest for path, digest in self._digests.items() if path.startswith(place)}
        if below and named.endswith("/"):
            return [ActionFile(named + path, digest) for path, digest in below.items() if "/." not in f"/{path}"]
        raise Refused(
            f"it needs {named!r}, which does not exist. A folder's name ends in a slash, and a file's doesn't"
        )


def _stem(file: str) -> str:
    return splitext(file)[0]


def _only_executable(folder: str, short: str, files: list[str]) -> str:
    found = [file for file in files if _stem(file) == short and not file.endswith(".json")]
    if not found:
        raise Refused(f"{folder} has its metadata, but nothing to run")
    if found[1:]:
        raise Refused(f"{folder} has {' and '.join(sorted(found))}, and no `implementations` to choose between them")
    return found[0]
