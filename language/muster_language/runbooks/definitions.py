"""A runbook as a file defines it, and the reading of one that is written in Puppet's language."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from muster_language.errors import Place, PuppetError, Source
from muster_language.evaluator.jumps import Next, Return
from muster_language.evaluator.scope import Scope
from muster_language.evaluator.signature import Signature
from muster_language.runbooks.syntax import RunbookBuilder, parse_runbook_code
from muster_language.syntax import nodes
from muster_language.syntax.scanner import scan
from muster_language.values import Value
from muster_model.runbooks import RunbookInfo, RunbookParameter

_LEADING_COMMENT: Final = re.compile(r"(?:^[ \t]*#.*\n)*[ \t]*\Z", re.MULTILINE)
_TAG: Final = re.compile(r"^@(\w+)[ \t]*(.*(?:\n+[ \t]+.*)*)", re.MULTILINE)
_PARAMETER_TAG: Final = re.compile(r"(?:\[.*?\]\s+)?\$?(\w+)\s*(.*)")
_NESTING: Final = {**dict.fromkeys(("(", "GROUP", "[", "LIST", "{"), 1), **dict.fromkeys((")", "]", "}"), -1)}


@dataclass(frozen=True)
class Runbook:
    """A runbook that is ready to run. `body` takes a scope that holds its parameters, and gives its result."""

    info: RunbookInfo
    signature: Signature
    body: Callable[[Scope], Value]


def is_sensitive(type_text: str) -> bool:
    return re.match(r"(Optional\[\s*)?Sensitive\b", type_text) is not None


def read_puppet_runbook(name: str | None, source: Source) -> Runbook:
    definition = _only_plan(name, source)
    builder = RunbookBuilder(source)
    signature = Signature(builder, definition.parameters)
    code = builder.build(definition.body)

    def body(scope: Scope) -> Value:
        """Unlike a function, a plan has a result only if it returns one."""
        try:
            code(scope)
        except (Return, Next) as jump:
            return jump.value
        return None

    return Runbook(_info(source, definition), signature, body)


def _only_plan(name: str | None, source: Source) -> nodes.FunctionDefinition:
    statements = parse_runbook_code(source).body.statements
    plan = statements[0] if statements else None
    if not isinstance(plan, nodes.FunctionDefinition) or not source.text.startswith("plan", plan.start):
        raise PuppetError("This file must define a plan", source.at_line(1))
    if name not in (None, plan.name):
        raise PuppetError(f"This file is for the plan {name}, not {plan.name}", Place(source, plan.start, plan.end))
    if rest := statements[1:]:
        raise PuppetError("A plan's file may hold nothing else", Place(source, rest[0].start, rest[0].end))
    return plan


def _info(source: Source, plan: nodes.FunctionDefinition) -> RunbookInfo:
    """The comment above a plan describes it, with the tags of Puppet Strings."""
    above = _LEADING_COMMENT.search(source.text[: plan.start].replace("\r", ""))
    comment = textwrap.dedent(re.sub(r"(?m)^[ \t]*#+", "", above[0] if above else ""))
    tags = [(tag, " ".join(text.split())) for tag, text in _TAG.findall(comment)]
    described = (_PARAMETER_TAG.match(text) for tag, text in tags if tag == "param")
    descriptions = {found[1]: found[2] for found in described if found}
    description = _TAG.sub("", comment).strip()
    return RunbookInfo(
        name=plan.name,
        summary=dict(tags).get("summary") or description.partition("\n")[0],
        description=description,
        parameters=tuple(_parameter(source, each, descriptions.get(each.name, "")) for each in plan.parameters),
        private=("api", "private") in tags or ("private", "true") in tags,
    )


def _parameter(source: Source, parameter: nodes.Parameter, description: str) -> RunbookParameter:
    declared = parameter.type
    type_text = " ".join(source.text[declared.start : declared.end].split()) if declared else "Any"
    default = _default_text(source.text[parameter.end :]) if parameter.default else None
    return RunbookParameter(parameter.name, type_text, default, description, is_sensitive(type_text))


def _default_text(rest: str) -> str:
    """The syntax tree doesn't say where an expression starts and ends, so this looks for the end of the parameter."""
    _, *tokens = scan(rest)
    depth, end = 0, tokens[0][2]
    for kind, _, _, token_end in tokens:
        depth += _NESTING.get(kind, 0)
        if depth < 0 or (depth == 0 and kind == ","):
            break
        end = token_end
    return rest[tokens[0][2] : end]
