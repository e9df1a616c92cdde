"""Where an environment keeps its manifests and modules, by environment.conf and Puppet's conventions."""

import re
from typing import Final

from muster_language.code.inputs import Inputs
from muster_language.code.memo import MemoCache
from muster_language.code.metadata import metadata_fault
from muster_language.code.settings import Settings
from muster_language.code.tree import Tree
from muster_language.errors import PuppetError, Source
from muster_model.globs import matches_any

MODULE_NAME: Final = re.compile(r"[a-z][a-z0-9_]*\Z")
_SETTING: Final = re.compile(r"\s*(\w+)\s*=\s*(.*?)\s*\Z")
_FOLDER_DEPTH_LIMIT: Final = 32


def parse_environment_conf(path: str, content: bytes) -> dict[str, str]:
    source = Source(path, content.decode("utf-8-sig", errors="replace"))
    settings = {}
    section = "[main]"
    for number, line in enumerate(source.text.split("\n"), 1):
        line = line.strip()
        if line.startswith("[") and line.endswith("]"):
            section = line
        elif setting := _SETTING.match(line):
            if section == "[main]":
                settings[setting[1]] = setting[2].strip("\"'")
        elif line and line[0] != "#":
            raise PuppetError("Expected a line of the form `setting = value`", source.at_line(number))
    return settings


class Layout:
    """An environment's manifests and modules, by name.

    Each answer counts as a read of just the places that could change it.
    """

    def __init__(self, inputs: Inputs, settings: Settings) -> None:
        self._inputs = inputs
        self._settings = settings

    def _setting(self, name: str, default: str) -> str:
        text = (self._inputs.parsed("environment.conf", parse_environment_conf) or {}).get(name, default)
        base = ":".join(self._settings.basemodulepath)
        return text.replace("$basemodulepath", base).replace("$environment", self._settings.environment)

    @property
    def modulepath(self) -> tuple[str, ...]:
        return self._inputs.remembered("modulepath", self._modulepath)

    def _modulepath(self) -> tuple[str, ...]:
        entries = self._setting("modulepath", "modules:$basemodulepath").split(":")
        folders = [folder for entry in entries if entry for folder in self._expand(self._inputs.path(entry))]
        return tuple(dict.fromkeys(folders))

    def _expand(self, pattern: str) -> list[str]:
        if not re.search(r"[*?\[]", pattern):
            return [pattern]
        parent, _, last = pattern.rpartition("/")
        return [
            self._inputs.path(f"{folder}/{name}")
            for folder in self._expand(parent or ".")
            for name in self._inputs.listing(folder) or ()
            if name.endswith("/") and matches_any([last], name[:-1])
        ]

    def module(self, name: str) -> str | None:
        """The folder of the first module of that name."""
        return self._inputs.remembered(("module", name), self._module, name)

    def _module(self, name: str) -> str | None:
        return None if self.module_fault(name) else self._module_folder(name)

    def module_fault(self, name: str) -> str | None:
        """Why the first module of that name is left out, if it is."""
        folder = self._module_folder(name) if self._settings.strict else None
        return self._inputs.parsed(f"{folder}/metadata.json", metadata_fault) if folder else None

    def _module_folder(self, name: str) -> str | None:
        if not MODULE_NAME.match(name):
            return None
        folders = (self._inputs.path(f"{folder}/{name}") for folder in self.modulepath)
        return next(filter(self._inputs.is_folder, folders), None)

    def module_names(self) -> list[str]:
        return [name for name in self._folder_names() if not self.module_fault(name)]

    def modules_left_out(self) -> dict[str, str]:
        """The fault of each."""
        return {name: fault for name in self._folder_names() if (fault := self.module_fault(name))}

    def _folder_names(self) -> list[str]:
        names = (name[:-1] for folder in self.modulepath for name in self._inputs.listing(folder) or () if "/" in name)
        return list(dict.fromkeys(filter(MODULE_NAME.match, names)))

    def modules_with(self, file: str) -> list[str]:
        """The names of the modules that have a file such as `lib/puppet/type/cron.rb`, in the module path's order."""
        return [
            name
            for folder in self.modulepath
            for name in self._inputs.holders(folder, file)
            if self.module(name) == self._inputs.path(f"{folder}/{name}")
        ]

    def manifest(self) -> str:
        """The file or folder of the site's manifests."""
        return self._inputs.path(self._setting("manifest", "manifests"))

    def config_version(self) -> str:
        return self._setting("config_version", "")

    def manifests(self) -> list[str]:
        """The site's manifests, in the order that they run."""
        path = self.manifest()
        if not self._inputs.is_folder(path):
            return [path] if self._inputs.is_file(path) else []
        return sorted(file for file in self.files_under(path) if file.endswith(".pp") and "/." not in file[len(path) :])

    def files_under(self, folder: str) -> list[str]:
        return [entry for entry in self.entries_under(folder) if not entry.endswith("/")]

    def entries_under(self, folder: str, depth: int = 0) -> list[str]:
        """The paths of all that is below a folder, those of folders ending in `/`."""
        if depth > _FOLDER_DEPTH_LIMIT:
            raise PuppetError(f"{folder} is more than {_FOLDER_DEPTH_LIMIT} folders deep", hint="Is a link in a loop?")
        entries = []
        for name in self._inputs.listing(folder) or ():
            path = self._inputs.path(f"{folder}/{name}")
            entries += [path + "/", *self.entries_under(path, depth + 1)] if name.endswith("/") else [path]
        return entries

    def find(self, kind: str, reference: str) -> str | None:
        """The file or folder that `module/name`, or an absolute path, means among `files` or `templates`."""
        return self._inputs.remembered((kind, reference), self._find, kind, reference)

    def _find(self, kind: str, reference: str) -> str | None:
        if not reference.startswith("/"):
            name, slash, rest = reference.partition("/")
            module = self.module(name)
            if module is None or not slash:
                return None
            reference = f"{module}/{kind}/{rest}"
        path = self._inputs.path(reference)
        return path if self._inputs.is_file(path) or self._inputs.is_folder(path) else None


def layout_of(tree: Tree, settings: Settings) -> Layout:
    """For use outside a compile, where nothing needs to know what was read."""
    return Layout(Inputs(tree, MemoCache(tree), {}, environment=settings.environment), settings)
