"""Functions that read files, and that carry them to and from targets.

A runbook can read its modules' files, the worker's, and those that it has downloaded. It writes none on the worker.
"""

from __future__ import annotations

import base64
import os
import posixpath
import re
from typing import TYPE_CHECKING, NoReturn

from muster_language.errors import PuppetError
from muster_language.evaluator.scope import Scope
from muster_language.functions.builtin import builtin
from muster_language.runbooks.errors import RunbookError
from muster_language.runbooks.functions.actions import OPTIONS, description_and_options
from muster_language.runbooks.results import Result, ResultSet
from muster_language.runbooks.steps import StepCall, as_code_errors
from muster_language.runbooks.targets import Target
from muster_language.values import Hash, Value
from muster_model.actions import ActionFile, Download, Upload
from muster_model.snapshot import check_path

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation
    from muster_language.runbooks.evaluation import Evaluation


def _find(compilation: Compilation, reference: str) -> str | None:
    """`MODULE/PATH` is looked for in the module's `files` folder, and then in the module itself."""
    return compilation.layout.find("files", reference) or compilation.layout.find(".", reference)


def _downloaded(evaluation: Evaluation, path: str) -> dict[str, bytes]:
    """The downloads at or below a path, by the rest of their paths."""
    below = (
        (each.removeprefix(path), content) for each, content in evaluation.downloads.items() if each.startswith(path)
    )
    return {rest: content for rest, content in below if rest[:1] in ("", "/")}


@builtin("file::read", "String[1]", scope=True)
def read(evaluation: Evaluation, scope: Scope, reference: str) -> str:
    content = evaluation.downloads.get(reference)
    if content is None and (path := _find(scope.compilation, reference)):
        content = scope.compilation.inputs.file(path)
    if content is None:
        raise PuppetError(f"file::read() finds no file {reference}")
    return content.decode(errors="surrogateescape")


@builtin("file::exists", "String[1]", scope=True)
def exists(evaluation: Evaluation, scope: Scope, reference: str) -> bool:
    return bool(_downloaded(evaluation, reference) or _find(scope.compilation, reference))


@builtin("file::readable", "String[1]", scope=True)
def readable(evaluation: Evaluation, scope: Scope, reference: str) -> bool:
    try:
        if path := _find(scope.compilation, reference):
            scope.compilation.inputs.file(path)
    except PuppetError:
        return False
    return exists(evaluation, scope, reference)


@builtin("file::join", "String+")
def join(_: Evaluation, *paths: str) -> str:
    return re.sub("/*\0/*", "/", "\0".join(paths))


@builtin("dir::children", "String", scope=True)
def children(evaluation: Evaluation, scope: Scope, reference: str) -> list[str]:
    """A relative path starts with a module's name, or else at the top of the environment."""
    if downloaded := _downloaded(evaluation, reference.rstrip("/")):
        return sorted({rest.split("/")[1] for rest in downloaded if rest})
    inputs, (name, _, rest) = scope.compilation.inputs, reference.partition("/")
    module = scope.compilation.layout.module(name)
    names = inputs.listing(inputs.path(f"{module}/{rest}" if module else reference))
    if names is None:
        raise PuppetError(f"dir::children() finds no folder {reference}")
    return sorted(each.rstrip("/") for each in names)


@builtin("system::env", "String", scope=True)
def variable(_: Evaluation, scope: Scope, name: str) -> str | None:
    scope.compilation.inputs.probes.look("variable", name)
    return os.environ.get(name)


@builtin("file::write", "Any*")
def write(_: Evaluation, *arguments: Value) -> NoReturn:
    raise RunbookError.unsupported("file::write", "it would write on a worker. write_file() writes on a node")


@builtin("file::delete", "Any*")
def delete(_: Evaluation, *arguments: Value) -> NoReturn:
    raise RunbookError.unsupported("file::delete", "it would delete a file on a worker")


@builtin("upload_file", "String[1]", "String[1]", "TargetSpec", OPTIONS)
@builtin("upload_file", "String[1]", "String[1]", "TargetSpec", "String", OPTIONS)
def upload_file(evaluation: Evaluation, source: str, destination: str, targets: Value, *rest: Value) -> ResultSet:
    step = StepCall(evaluation, "upload_file", "upload", source, *description_and_options(rest))
    return step.on_all(evaluation.targets.resolve(targets), _upload(evaluation, source, destination))


def _upload(evaluation: Evaluation, source: str, destination: str) -> Upload:
    name = posixpath.basename(posixpath.normpath(source))
    if downloaded := _downloaded(evaluation, source.rstrip("/")):
        return Upload(source, destination, contents={name + rest: content for rest, content in downloaded.items()})
    compilation, files = evaluation.compilation, evaluation.code.files
    path = _find(compilation, source)
    if path is None or not evaluation.environment.tree.holds(path):
        raise PuppetError(f"upload_file() finds no file or folder {source} in the modules or among the downloads")
    entries = [f"{path}/", *compilation.layout.entries_under(path)] if path not in files else [path]
    named = {name + entry.removeprefix(path): files.get(entry) for entry in entries}
    return Upload(
        source,
        destination,
        tree=tuple(ActionFile(each, entry.digest) for each, entry in named.items() if entry),
        folders=tuple(each.rstrip("/") for each in named if each.endswith("/")),
        executables=tuple(each for each, entry in named.items() if entry and entry.executable),
    )


@builtin("write_file", "String", "String[1]", "TargetSpec", OPTIONS)
def write_file(
    evaluation: Evaluation, content: str, destination: str, targets: Value, options: Hash | None = None
) -> ResultSet:
    step = StepCall(evaluation, "write_file", "upload", destination, f"write {destination}", options or {})
    upload = Upload("content", destination, contents={"content": content.encode(errors="surrogateescape")})
    return step.on_all(evaluation.targets.resolve(targets), upload)


@builtin("download_file", "String[1]", "String[1]", "TargetSpec", OPTIONS)
@builtin("download_file", "String[1]", "String[1]", "TargetSpec", "String", OPTIONS)
def download_file(evaluation: Evaluation, source: str, destination: str, spec: Value, *rest: Value) -> ResultSet:
    step = StepCall(evaluation, "download_file", "download", source, *description_and_options(rest))
    destination = destination.strip().rstrip("/")
    if not {"", ".", ".."}.isdisjoint(destination.split("/")):
        raise RunbookError.invalid(f"The destination must be a relative path without . or .., not '{destination}'")
    folder = f"{evaluation.invocation.downloads}/{destination}"
    for earlier in _downloaded(evaluation, folder):
        del evaluation.downloads[folder + earlier]
    values = step.perform(dict.fromkeys(evaluation.targets.resolve(spec), Download(source, destination)))
    return step.conclude([_keep(step, target, value, f"{folder}/{target.node}") for target, value in values.items()])


def _keep(step: StepCall, target: Target, value: Hash, folder: str) -> Result:
    if "_error" in value:
        return step.result(target, value)
    with as_code_errors():
        for path, content in value["_sensitive"].items():
            step.evaluation.downloads[f"{folder}/{check_path(path)}"] = base64.b64decode(content)
    path = f"{folder}/{posixpath.basename(posixpath.normpath(step.subject or ''))}"
    return step.result(target, {"path": path, "_output": f"Downloaded '{target.node}:{step.subject}' to '{folder}'"})
