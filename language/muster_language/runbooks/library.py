"""Finds runbooks by name: in the `plans` folders of modules, and then among those that come with muster."""

import re
from importlib.resources import files
from typing import Final

from muster_language.code.inputs import Inputs
from muster_language.code.layout import Layout
from muster_language.errors import PuppetError, did_you_mean
from muster_language.formats.documents import decode
from muster_language.runbooks.definitions import Runbook, read_puppet_runbook
from muster_language.runbooks.errors import RunbookError
from muster_language.runbooks.yaml_runbooks import read_yaml_runbook
from muster_model.runbooks import RunbookInfo

ENDINGS: Final = (".pp", ".yaml")
_NAME: Final = re.compile(r"[a-z][a-z0-9_]*(::[a-z][a-z0-9_]*)*")


def read_runbook(name: str | None, path: str, content: bytes) -> Runbook:
    """`name` is None for a file that is checked by itself."""
    read = read_puppet_runbook if path.endswith(".pp") else read_yaml_runbook
    return read(name, decode(path, content))


def runbook_name(module: str, file: str) -> str | None:
    """The runbook that a file below a module's `plans` holds. None if its name can't be that of one."""
    stem = file.rpartition(".")[0]
    name = module if stem == "init" else f"{module}::{stem.replace('/', '::')}"
    return name if file.endswith(ENDINGS) and _NAME.fullmatch(name) else None


class RunbookLibrary:
    """The runbooks of one environment."""

    def __init__(self, inputs: Inputs, layout: Layout) -> None:
        self._inputs = inputs
        self._layout = layout
        self._builtin = {file.name[:-3].replace(".", "::"): file for file in (files(__package__) / "builtin").iterdir()}
        self._read: dict[str, Runbook] = {}

    def find(self, name: str) -> Runbook:
        name = name.lower().removeprefix("::")
        if name not in self._read:
            self._read[name] = self._load(name)
        return self._read[name]

    def _load(self, name: str) -> Runbook:
        module, _, rest = name.partition("::")
        folder = self._layout.module(module) if _NAME.fullmatch(name) else None
        for ending in ENDINGS if folder else ():
            path = f"{folder}/plans/{rest.replace('::', '/') or 'init'}{ending}"
            if (content := self._inputs.file(path)) is not None:
                return read_runbook(name, path, content)
        if file := self._builtin.get(name):
            return read_runbook(name, f"(built in) {file.name}", file.read_bytes())
        hint = did_you_mean(name, self.names()) or "`muster runbook list` shows those that there are."
        raise RunbookError(f"There is no runbook named {name}. {hint}", "bolt/unknown-plan")

    def names(self) -> list[str]:
        names: set[str | None] = {*self._builtin}
        for module in self._layout.module_names():
            folder = f"{self._layout.module(module)}/plans"
            names.update(runbook_name(module, path[len(folder) + 1 :]) for path in self._layout.files_under(folder))
        return sorted(filter(None, names))

    def describe(self) -> list[RunbookInfo]:
        """One that can't be read is listed with its fault."""
        return list(map(self._describe, self.names()))

    def _describe(self, name: str) -> RunbookInfo:
        try:
            return self.find(name).info
        except PuppetError as error:
            return RunbookInfo(name, "It has an error, and can't be run", str(error))
