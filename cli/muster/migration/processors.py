"""Where muster would find each of a Puppet Server's report processors."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from muster.options.code import Code
from muster_language import layout_of
from muster_orchestrator.settings import BUILT_IN_PROCESSORS, IDLE_PROCESSORS

FOLDER = "lib/puppet/reports"


@dataclass(frozen=True)
class Processor:
    """A report processor by name."""

    name: str
    source: str
    """`built in`, `not needed`, `module` or `missing`."""
    module: str | None = None

    def advice(self) -> str:
        if self.source == "missing":
            return "in no module. Put its file in a folder that report_processors.libdirs names"
        return f"from the module {self.module}" if self.module else self.source


def find_processors(code: Code, names: Sequence[str]) -> list[Processor]:
    """With no names, all that the modules have."""
    with code.open() as environment:
        layout = layout_of(environment.tree, environment.settings)
        modules: dict[str, str] = {}
        for module in layout.module_names():
            for path in map(PurePosixPath, layout.files_under(f"{layout.module(module)}/{FOLDER}")):
                if path.match(f"{FOLDER}/*.rb"):
                    modules.setdefault(path.stem, module)
    return [_described(name, modules.get(name)) for name in names or sorted(modules)]


def _described(name: str, module: str | None) -> Processor:
    if name in IDLE_PROCESSORS:
        return Processor(name, "not needed")
    if name in BUILT_IN_PROCESSORS:
        return Processor(name, "built in")
    return Processor(name, "module" if module else "missing", module)
