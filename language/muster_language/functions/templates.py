"""Built-ins that render templates and read files."""

import re
from typing import Final

from muster_language.errors import PuppetError, Source, did_you_mean
from muster_language.evaluator import epp as templates
from muster_language.evaluator.calls import UnusedOutput
from muster_language.evaluator.scope import Scope
from muster_language.functions.builtin import builtin
from muster_language.types.text import inspect
from muster_language.values import Hash, Value, flatten, from_key
from muster_language.values.binary import Binary

_RENDERED: Final = "Variant[String, Sensitive[String]]"


def _not_found(scope: Scope, kind: str, *references: str) -> PuppetError:
    layout = scope.compilation.layout
    name = references[0].partition("/")[0]
    module = layout.module(name)
    folder = f"{module}/{kind}"
    known = [name + file[len(folder) :] for file in layout.files_under(folder)] if module else []
    return PuppetError(f"No {kind[:-1]} named {' or '.join(references)}", hint=did_you_mean(references[0], known))


def _text(path: str, content: bytes) -> Source:
    try:
        return Source(path, content.decode())
    except UnicodeDecodeError as error:
        message = f"{path} is not UTF-8 text, at byte {error.start}"
        raise PuppetError(message, hint="Use binary_file(), or a `source` of puppet:///modules/...") from None


def _text_or_bytes(path: str, content: bytes) -> str | bytes:
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content


def _source(scope: Scope, kind: str, reference: str) -> Source | None:
    path = scope.compilation.layout.find(kind, reference)
    return None if path is None else scope.compilation.inputs.parsed(path, _text)


@builtin("template", "String+", scope=True)
def template(scope: Scope, *references: str) -> str:
    text = ""
    for reference in references:
        source = scope.compilation.inputs.remembered(("erb", reference), _source, scope, "templates", reference)
        if source is None:
            raise _not_found(scope, "templates", reference)
        text += scope.compilation.ruby.render(scope, source)
    return text


@builtin("inline_template", "String+", scope=True)
def inline_template(scope: Scope, *texts: str) -> str:
    return "".join([scope.compilation.ruby.render(scope, Source("inline template", text)) for text in texts])


def _arguments(given: Hash | None) -> dict[str, Value]:
    for name in given or ():
        if type(name) is not str or not (name.isidentifier() or re.fullmatch(r"\w+", name)):
            raise PuppetError(f"{inspect(from_key(name))} cannot name a template's parameter")
    return given or {}


@builtin("epp", "String", "Hash?", scope=True, returns=_RENDERED)
def epp(scope: Scope, reference: str, arguments: Hash | None = None) -> Value:
    layout = scope.compilation.layout
    path = layout.find("templates", reference) if reference.startswith("/") or reference.endswith(".epp") else None
    path = path or layout.find("templates", reference + ".epp")
    found = scope.compilation.inputs.parsed(path, templates.template_file) if path else None
    if found is None:
        raise _not_found(scope, "templates", reference)
    return found.render(scope.frame.outermost, _arguments(arguments))


@builtin("inline_epp", "String", "Hash?", scope=True, returns=_RENDERED)
def inline_epp(scope: Scope, text: str, arguments: Hash | None = None) -> Value:
    return templates.inline_template(text).render(scope, _arguments(arguments))


@builtin("file", "String+", scope=True)
def file(scope: Scope, *references: str) -> str:
    for reference in references:
        # The usual last resort, for a file that may be absent. Other devices are not read.
        if reference == "/dev/null":
            return ""
        path = scope.compilation.layout.find("files", reference)
        content = scope.compilation.inputs.parsed(path, _text_or_bytes) if path else None
        if content is not None:
            return content if isinstance(content, str) else scope.compilation.ruby.binary_strings.make(content)
    raise _not_found(scope, "files", *references)


@builtin("binary_file", "String", scope=True)
def binary_file(scope: Scope, reference: str) -> Binary:
    path = scope.compilation.layout.find("files", reference)
    content = scope.compilation.inputs.file(path) if path else None
    if content is None:
        raise _not_found(scope, "files", reference)
    return Binary(content)


def _first_path(scope: Scope, kind: str, references: tuple[Value, ...]) -> str | None:
    for reference in flatten(references):
        if path := scope.compilation.layout.find(kind, reference):
            return reference if reference.startswith("/") else scope.compilation.inputs.real_path(path)
    return None


@builtin("find_file", "String*", scope=True)
@builtin("find_file", "Array[String]", scope=True)
def find_file(scope: Scope, *references: Value) -> str | None:
    return _first_path(scope, "files", references)


@builtin("find_template", "String*", scope=True)
@builtin("find_template", "Array[String]", scope=True)
def find_template(scope: Scope, *references: Value) -> str | None:
    return _first_path(scope, "templates", references)


@builtin("module_directory", "String*", scope=True)
@builtin("module_directory", "Array[String]", scope=True)
def module_directory(scope: Scope, *names: Value) -> str | None:
    folder = next(filter(None, map(scope.compilation.layout.module, flatten(names))), None)
    return scope.compilation.inputs.real_path(folder) if folder else None


@builtin("generate", "String", "Scalar*", scope=True)
def generate(scope: Scope, program: str, *arguments: Value) -> str:
    if not re.fullmatch(r"/[-/\w.+]+", program, re.ASCII) or ".." in program:
        raise PuppetError("generate() needs an absolute path of letters, digits and / - _ . +, with no ..")
    command = [program, *(each if type(each) is str else inspect(each) for each in arguments)]
    compilation = scope.compilation
    kind = "status" if type(compilation.place) is UnusedOutput else "program"
    output = compilation.inputs.probes.output(kind, command, compilation.settings.ruby_seconds)
    if output.error:
        raise PuppetError(output.error)
    return _text(f"The output of {program}", output.text).text
