"""Compiles Puppet code from Python."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Self, TypeAlias

import muster_language
from muster.api.catalog import Catalog
from muster.api.manifest_tree import ManifestTree
from muster.offline.facts_file import SavedFacts, read_facts
from muster.options.code import Code
from muster_language import MISSING, Function, Node, PuppetError, PythonFunction, from_python, to_python
from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.puppet_version import chosen_version
from muster_model.server_facts import DEFAULT_SERVER_NAME, check_server

Path: TypeAlias = str | os.PathLike[str]
FactsProvider: TypeAlias = Callable[[str], Mapping[str, Any]]
"""Gives the facts of the node with that name."""
Facts: TypeAlias = Mapping[str, Any] | FactsProvider | Path
Functions: TypeAlias = Mapping[str, Callable[..., Any]]


class Compiler:
    """A control repo, ready to compile for many nodes. Use it from one thread, and close it or use it in `with`.

    It sees each file as it was when first read, until `reload`. With no `code`, there are only the modules of
    `modulepath`.
    """

    def __init__(
        self,
        code: Path | None = None,
        *,
        modulepath: Sequence[Path] = (),
        facts: Facts | None = None,
        functions: Functions | None = None,
        environment: str = DEFAULT_ENVIRONMENT,
        puppet: int | None = None,
        strict: bool = False,
        hiera_config: Path | None = None,
        server_name: str = DEFAULT_SERVER_NAME,
        server_ip: str = "",
    ) -> None:
        if isinstance(modulepath, str | os.PathLike):
            raise TypeError("modulepath is a list of folders")
        given = [*modulepath] if code is None else [code, *modulepath]
        for folder in given:
            if not os.path.isdir(folder):
                raise PuppetError(f"{os.fspath(folder)} is not a folder")
        version = chosen_version(puppet, strict)
        check_server(server_name, server_ip)
        self._resources = ExitStack()
        if code is None:
            code = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="muster-"))
        folders = tuple(os.path.abspath(folder) for folder in modulepath)
        global_layer = None if hiera_config is None else os.path.abspath(hiera_config)
        self._code = Code(
            os.path.abspath(code),
            folders,
            environment,
            version,
            global_layer,
            server_name=server_name,
            server_ip=server_ip,
        )
        self._facts = facts
        self._functions: dict[str, Function] = {
            name: PythonFunction(name, body) for name, body in (functions or {}).items()
        }
        self._compiler = self._resources.enter_context(muster_language.Compiler())
        self._compiler.functions = self._functions
        self.reload()

    def register(self, name: str, body: Callable[..., Any]) -> None:
        """Makes a Python function callable from Puppet code, in place of any other function of that name."""
        self._functions[name] = PythonFunction(name, body)

    def reload(self) -> None:
        """Takes up changes on disk. Only the files that changed are parsed again."""
        self._environment = self._compiler.environment(self._code.tree(), self._code.settings())

    def compile(
        self,
        node: str = "localhost",
        *,
        manifest: str | None = None,
        facts: Facts | None = None,
        extensions: Mapping[str, str] | None = None,
    ) -> Catalog:
        """The node's catalog. A `manifest` stands in for the repo's own manifests/."""
        environment = self._environment
        if manifest is not None:
            environment = self._compiler.environment(ManifestTree(environment.tree, manifest), environment.settings)
        return Catalog(environment.compile(self._node(node, facts, extensions)))

    def evaluate(self, code: str, node: str = "localhost", *, facts: Facts | None = None) -> Any:
        """The value of the code's last expression."""
        with self._environment.session(self._node(node, facts)) as session:
            return to_python(session.evaluate(code))

    def lookup(
        self,
        key: str,
        node: str = "localhost",
        *,
        facts: Facts | None = None,
        merge: str | Mapping[str, Any] | None = None,
        default: Any = MISSING,
    ) -> Any:
        """Hiera's value for the key. With no value and no default, it raises `PuppetError`."""
        options = {"merge": from_python(merge)}
        if default is not MISSING:
            options["default_value"] = from_python(default)
        with self._environment.session(self._node(node, facts)) as session:
            return to_python(session.call("lookup", [key, options]))

    def _node(self, name: str, facts: Facts | None, extensions: Mapping[str, str] | None = None) -> Node:
        facts = self._facts if facts is None else facts
        if isinstance(facts, str | os.PathLike):
            saved = read_facts(facts)
        else:
            values = facts(name) if callable(facts) else facts or {}
            if not isinstance(values, Mapping):
                raise TypeError(f"the facts of {name} must be a mapping, not {type(values).__name__}")
            saved = SavedFacts(name, from_python(values))
        return Node(name, saved.values, saved.extensions() | dict(extensions or {}))

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def compile_string(
    manifest: str,
    node: str = "localhost",
    *,
    facts: Facts | None = None,
    modulepath: Sequence[Path] = (),
    functions: Functions | None = None,
    puppet: int | None = None,
    strict: bool = False,
) -> Catalog:
    """The catalog of a manifest's text."""
    with Compiler(modulepath=modulepath, functions=functions, puppet=puppet, strict=strict) as once:
        return once.compile(node, manifest=manifest, facts=facts)


def compile_repo(
    code: Path,
    node: str = "localhost",
    *,
    facts: Facts | None = None,
    modulepath: Sequence[Path] = (),
    functions: Functions | None = None,
    puppet: int | None = None,
    strict: bool = False,
) -> Catalog:
    """One node's catalog from a control repo. For more than one, a `Compiler` is much faster."""
    with Compiler(code, modulepath=modulepath, functions=functions, puppet=puppet, strict=strict) as once:
        return once.compile(node, facts=facts)
