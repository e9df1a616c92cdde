"""Tells a tracer what each of Ruby's questions does. One that is not listed keeps the compile from being shared."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final

from muster_language.evaluator.tracer import Tracer
from muster_language.values import Value

if TYPE_CHECKING:
    from muster_language.ruby.call import Call

_PLAIN_QUESTIONS: Final = """arithmetic assignable bound cache call class_scope context definition dispatch enter_lambda
    fact facts find from_data function_exists generalize includes instance is_iterable is_setting is_version_range
    iterate kind leave_lambda log look manifest merge mismatch modules number order parent parse_type query read
    resource returned setting source stack template_file text to_data type_attribute type_named type_of uncacheable
    variable yield"""
_PLAIN: Final = frozenset(_PLAIN_QUESTIONS.split())
"""Answered from what the tracer sees for itself, or from what is the same for each node that it replays."""
_VARYING: Final = frozenset(
    {"node", "node_parameters", "template_defining", "keeps_values", "variables", "variable_names"}
)
_ABOUT_A_RESOURCE: Final = frozenset({"detail", "parameters", "tagged"})
_ABOUT_DEFAULTS: Final = frozenset({"defaults", "own_defaults"})


def traced_answer(
    tracer: Tracer, call: Call, name: str, arguments: list[Any], answer: Callable[[str, list[Any]], Value]
) -> Value:
    def as_it_stands() -> Value:
        value = answer(name, arguments)
        return value.copy() if type(value) is list else value

    if name == "stack":
        tracer.saw_root()
    assigns_in_sight = name == "assign" and arguments[0] in (None, 0)
    changes_no_string = name == "changes" and not arguments[1]
    if name in _PLAIN or assigns_in_sight or changes_no_string:
        return answer(name, arguments)
    if name in _ABOUT_A_RESOURCE:
        return tracer.effect((name, call.ruby.resources[arguments[0]], *arguments[1:]), as_it_stands)
    if name in _ABOUT_DEFAULTS:
        return tracer.effect((name, call.frame(arguments[0]), *arguments[1:]), as_it_stands)
    if name in ("classes", "tags"):
        return tracer.effect((name,), as_it_stands)
    if name == "container":
        resource = call.frame(arguments[0]).resource
        return [resource.type, tracer.title_of(resource)]
    if name in _VARYING:
        tracer.varies()
    elif name == "keeps_state":
        tracer.varies("ruby")
    elif name == "also_defines":
        tracer.varies(("functions", call.path))
    else:
        tracer.refuse(f"{call.path} asks the compiler for '{name}'")
    return answer(name, arguments)
