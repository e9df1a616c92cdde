"""The fields that a target may test, and the values that each takes."""

import difflib
import re
from collections.abc import Callable
from typing import Final

from muster_model.puppetdb.errors import BadQuery
from muster_model.puppetdb.queries import read_query
from muster_model.targets.matching import matcher
from muster_model.targets.syntax import FAMILIES, ORDERINGS, PQL, Not, Query, Test, parse
from muster_orchestrator.inventory.convergence import STATES, UNCONVERGED

FIELDS: Final = (
    "name",
    "environment",
    "branch",
    "partial",
    "version",
    "release",
    "status",
    "state",
    "class",
    "group",
    "resource",
    "frozen",
    "drift",
    "flapping",
    "pending",
)
STATE_WORDS: Final = (*STATES, "converged", UNCONVERGED)


class UnknownField(BadQuery):
    """A comparison of something that is no field. `meant` is a known fact or trusted value of that name."""

    def __init__(self, word: str, position: int, meant: str | None = None) -> None:
        close = [meant] if meant else difflib.get_close_matches(word, (*FIELDS, *_respelt(word)), 1, 0.8)
        advice = f"Did you mean {close[0]}?" if close else f"For a fact, write facts.{word}"
        super().__init__(f"there is no field {word!r}. {advice}", position)
        self.word = word


def _respelt(word: str) -> list[str]:
    """For `fact.role`, that is `facts.role`."""
    head, _, path = word.partition(".")
    return [family + path for family in difflib.get_close_matches(f"{head}.", FAMILIES, 1, 0.7) if path]


def parse_query(text: str) -> Query:
    return parse(text, _check_field, _check_value)


def _check_field(field: str, position: int) -> None:
    if field not in (*FIELDS, PQL) and not field.startswith(FAMILIES):
        raise UnknownField(field[:100], position)


def _check_value(test: Test) -> None:
    if test.field == PQL:
        try:
            read_query(test.value)
        except BadQuery as error:
            raise BadQuery(error.problem, test.position + error.position - 1) from None
    if test.operator == "~" or test.operator in ORDERINGS:
        return
    if test.field in ("status", "state") and test.operator == "=" and test.value not in STATE_WORDS:
        raise BadQuery(f"a {test.field} is one of {', '.join(STATE_WORDS)}", test.position)
    if test.field in ("frozen", "partial") and test.value not in ("true", "false"):
        raise BadQuery(f"{test.field} is true or false", test.position)
    if test.field == "resource" and test.operator == "=" and not re.fullmatch(r"(?s)[\w:]+\[.*\]", test.value):
        raise BadQuery("a resource is written Type[title]", test.position)


def release_matcher(choice: str) -> Callable[[str], bool]:
    """`choice` is a release, a glob, or a comparison such as `<0.2.0`."""
    compared = choice if choice.lstrip().startswith(tuple("<>=!~")) else f"= {choice}"
    match parse_query(f"release {compared}"):
        case Test() as test:
            return matcher(test)
        case Not(Test() as test):
            passes = matcher(test)
            return lambda release: not passes(release)
    raise BadQuery("expected one release, glob or comparison, such as <0.2.0", 1)
