"""Checks every manifest, template and Hiera file of an environment, without compiling for any node."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from muster_language.code.layout import parse_environment_conf
from muster_language.code.node import Node
from muster_language.compiler import Environment
from muster_language.errors import PuppetError
from muster_language.evaluator.compilation import Compilation
from muster_language.evaluator.epp import template_file
from muster_language.evaluator.site import Site
from muster_language.evaluator.units import Unit, module_unit, site_unit
from muster_language.formats.documents import json_file, yaml_file
from muster_language.functions.python import check_python
from muster_language.hiera.backends import hocon_file
from muster_language.hiera.config import parse_config
from muster_language.hiera.layers import ConfigResult, environment_config, global_config, module_config
from muster_language.syntax.decode import decode_source
from muster_language.syntax.placement import check_module_manifest
from muster_language.syntax.validation import check_repeated_keys
from muster_language.validation import data
from muster_language.validation.ignore import IgnoreList
from muster_language.validation.template_names import TEMPLATE_ENDINGS, TemplateNames

_DATA_READERS = {"yaml": yaml_file, "yml": yaml_file, "eyaml": yaml_file, "json": json_file, "conf": hocon_file}
_KNOWN_FOLDERS = ("plans", "manifests", "functions", "types", "data", "hieradata")


class Validation(NamedTuple):
    """What a check of files found."""

    checked: int
    """The number of files."""
    errors: list[PuppetError]
    warnings: list[str]
    ignored: int
    """The number of files that the ignore list kept from being checked."""


def validate_files(environment: Environment, ignore: Sequence[str] = ()) -> Validation:
    """The site's files and those of every module on the module path. `ignore` adds to the ignore file."""
    with environment.session(Node("validation")) as session:
        checker = _Checker(environment, session.scope.compilation, ignore)
        with checker.collecting():
            checker.check_environment()
        return checker.result()


def validate_named_files(environment: Environment, paths: Sequence[str], ignore: Sequence[str] = ()) -> Validation:
    """Each file by itself, as its name's ending says."""
    with environment.session(Node("validation")) as session:
        checker = _Checker(environment, session.scope.compilation, ignore)
        for path in map(session.scope.compilation.inputs.path, paths):
            with checker.collecting():
                if not checker.ignores(path):
                    checker.check_named(path)
        return checker.result()


def _is_runbook(path: str) -> bool:
    """By the nearest of the folders around it that says what it holds."""
    folders = (name for name in reversed(path.split("/")[:-1]) if name in _KNOWN_FOLDERS)
    return next(folders, None) == "plans"


class _Checker:
    """Checks files, and gathers their errors and warnings."""

    def __init__(self, environment: Environment, compilation: Compilation, ignore: Sequence[str]) -> None:
        self._tree = environment.tree
        self._compilation = compilation
        self._inputs = compilation.inputs
        # A module's own folder can be checked too, and its manifests/ are then no site's.
        self._is_module = compilation.inputs.is_file("metadata.json") and not any(
            map(compilation.inputs.is_file, ("environment.conf", "manifests/site.pp"))
        )
        self._more_to_ignore = ignore
        self._ignored: set[str] = set()
        self._checked: set[str] = set()
        self._errors: dict[str, PuppetError] = {}
        self._warnings: list[str] = []

    def result(self) -> Validation:
        warnings = list(dict.fromkeys(self._warnings))
        return Validation(len(self._checked), list(self._errors.values()), warnings, len(self._ignored))

    def ignores(self, path: str) -> bool:
        if path in self._ignore_list:
            self._ignored.add(path)
        return path in self._ignored

    @cached_property
    def _ignore_list(self) -> IgnoreList:
        return IgnoreList(self._inputs, self._compilation.layout.modulepath, self._more_to_ignore)

    @cached_property
    def _template_names(self) -> TemplateNames:
        return TemplateNames(self._inputs, self._compilation.layout)

    @contextmanager
    def collecting(self, path: str | None = None) -> Iterator[None]:
        """Notes an error and goes on, so that one run tells of every file."""
        if path is not None:
            self._checked.add(path)
        try:
            yield
        except PuppetError as error:
            self._errors.setdefault(str(error), error)

    def check_environment(self) -> None:
        compilation = self._compilation
        if self._is_module:
            self._check_folder(".", None)
            with self.collecting():
                self._check_hierarchy(ConfigResult(self._inputs.parsed("hiera.yaml", parse_config)), None)
            return
        # Every compile reads the site's manifests and its hiera.yaml, so they can't be ignored.
        site = Site([], compilation.settings)
        for path in compilation.layout.manifests():
            with self.collecting(path):
                if unit := self._inputs.parsed(path, site_unit):
                    site.add(unit)
        self._check_folder(".", None, ("functions", "types"))
        with self.collecting():
            self._check_hierarchy(ConfigResult(global_config(compilation)), None)
        with self.collecting("hiera.yaml" if self._inputs.is_file("hiera.yaml") else None):
            self._check_hierarchy(environment_config(compilation), None)
        for name, fault in compilation.layout.modules_left_out().items():
            self._warnings.append(f"The module {name} is left out: {fault}")
        for name in compilation.layout.module_names():
            with self.collecting():
                self._check_folder(str(compilation.layout.module(name)), name)
            with self.collecting():
                config = self._inputs.path(f"{compilation.layout.module(name)}/hiera.yaml")
                if not (self._inputs.is_file(config) and self.ignores(config)):
                    self._check_hierarchy(module_config(compilation, name), name)

    def _check_folder(
        self, folder: str, module: str | None, kinds: tuple[str, ...] = ("manifests", "functions", "types")
    ) -> None:
        for kind in kinds:
            for path in self._files(f"{folder}/{kind}", (".pp",)):
                with self.collecting(path):
                    unit = self._inputs.parsed(path, module_unit)
                    if unit and module:
                        self._check_home(unit, module, path.removeprefix(f"{folder}/{kind}/").removesuffix(".pp"))
        for path in self._files(f"{folder}/plans", (".pp", ".yaml")) if "manifests" in kinds else ():
            with self.collecting(path):
                self._check_runbook(path, module, path.removeprefix(self._inputs.path(f"{folder}/plans") + "/"))
        for path in self._files(f"{folder}/templates", TEMPLATE_ENDINGS):
            with self.collecting():
                self._check_template(path, folder, module)
        for path in self._files(f"{folder}/lib/muster", (".py",)):
            with self.collecting():
                self.check_named(path)

    def _files(self, folder: str, endings: tuple[str, ...]) -> list[str]:
        folder = self._inputs.path(folder)
        files = self._compilation.layout.files_under(folder)
        wanted = (path for path in files if path.endswith(endings) and "/." not in path[len(folder) :])
        return [path for path in wanted if not self.ignores(path)]

    def _check_runbook(self, path: str, module: str | None, file: str) -> None:
        """Without `module`, it is not known what the runbook must be named."""
        from muster_language.runbooks.library import read_runbook, runbook_name

        if name := runbook_name(module or "unknown", file):
            read_runbook(name if module else None, path, self._inputs.file(path) or b"")

    def _check_template(self, path: str, folder: str, module: str | None) -> None:
        """Old repos keep templates that are broken, and that nothing renders."""
        try:
            self.check_named(path)
        except PuppetError as error:
            if module is None or self._template_names.is_named(module, path.removeprefix(f"{folder}/templates/")):
                raise
            self._warnings.append(f"{error.place or path}: {error.message}. No code or data names this template.")

    def _check_home(self, unit: Unit, module: str, stem: str) -> None:
        """Only a warning: modules keep stray manifests that nothing ever loads."""
        try:
            check_module_manifest(unit.manifest, module if stem == "init" else f"{module}::{stem.replace('/', '::')}")
            check_repeated_keys(unit.manifest, self._compilation.settings)
        except PuppetError as error:
            self._warnings.append(str(error))

    def check_named(self, path: str) -> None:
        inputs = self._inputs
        ending = path.rpartition(".")[2].lower()
        self._checked.add(path)
        if ending in ("pp", "yaml") and _is_runbook(inputs.real_path(path)):
            self._check_runbook(path, None, f"init.{ending}")
        elif ending == "pp":
            inputs.parsed(path, module_unit)
        elif ending == "epp":
            inputs.parsed(path, template_file)
        elif ending == "erb":
            self._check_erb(path)
        elif ending == "py":
            check_python(path, inputs.file(path) or b"")
        elif path.rpartition("/")[2] == "hiera.yaml":
            config = inputs.parsed(path, parse_config)
            levels = data.levels_of(config) if config else ()
            for level in levels:
                data.check_level(level)
        elif path.rpartition("/")[2] == "environment.conf":
            inputs.parsed(path, parse_environment_conf)
        elif ending in _DATA_READERS:
            self._check_data(path, _DATA_READERS[ending], None)
        else:
            raise PuppetError(f"{path} is not a manifest, a template or a data file")

    def _check_erb(self, path: str) -> None:
        source = self._inputs.parsed(path, decode_source)
        if source is None or "<%" not in source.text:
            return
        if shutil.which("ruby"):
            self._compilation.ruby.check_template(source)
        else:
            # A site that never renders its modules' ERB has no need of Ruby.
            self._warnings.append("ERB templates were not checked, since Ruby is not installed")

    def _check_hierarchy(self, found: ConfigResult, module: str | None) -> None:
        if found.warning:
            self._warnings.append(found.warning)
        config = found.config
        if config is None:
            return
        self._checked.add(config.path)
        for level in data.levels_of(config):
            with self.collecting():
                data.check_level(level)
                if not self._is_module and self._compilation.function(level.function) is None:
                    raise PuppetError(
                        f"There is no function {level.function} for the level '{level.name}'", level.place
                    )
            for path, reader in data.data_files(self._inputs, self._tree, level):
                if path not in self._checked and not self.ignores(path):
                    self._check_data(path, reader, module)

    def _check_data(self, path: str, reader: data.Reader, module: str | None) -> None:
        with self.collecting(path):
            if file := self._inputs.parsed(path, reader):
                self._warnings += map(str, data.data_warnings(file, module))
                data.check_lookup_options(file, module)
