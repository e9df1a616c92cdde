"""A group's rule: a target that asks only about what a request shows: its node's name, facts and certificate."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from muster_model.puppetdb.errors import BadQuery
from muster_model.puppetdb.paths import dig, steps_of
from muster_model.targets.matching import matcher, value_matcher
from muster_model.targets.syntax import FAMILIES, Name, Not, Query, Test, parse


@lru_cache(4096)
def parse_rule(text: str) -> Query:
    return parse(text, _check_field)


def _check_field(field: str, position: int) -> None:
    if field != "name" and not field.startswith(FAMILIES):
        raise BadQuery(f"a rule tests name, facts.PATH or trusted.NAME, not {field[:100]!r}", position)


def is_of_facts(test: Test) -> bool:
    return test.field.startswith("facts.")


def has_test_of_facts(rule: Query) -> bool:
    if isinstance(rule, Test):
        return is_of_facts(rule)
    if isinstance(rule, Not):
        return has_test_of_facts(rule.query)
    return not isinstance(rule, Name) and any(map(has_test_of_facts, rule.queries))


def passes_by_facts(test: Test, facts: Mapping[str, Any]) -> bool:
    value = dig(facts, _fact_steps(test.field))
    return value_matcher(test)(value) if isinstance(value, dict | list) else _passes_by_value(test, value)


def passes_by_certificate(test: Test, name: str, extensions: Mapping[str, str]) -> bool:
    """For a test of the name, or of trusted data."""
    hostname, _, domain = name.partition(".")
    names = {"name": name, "trusted.certname": name, "trusted.hostname": hostname, "trusted.domain": domain}
    if test.field in names:
        return bool(names[test.field]) and _passes_by_name(test, names[test.field])
    key = test.field.removeprefix("trusted.").removeprefix("extensions.").strip('"')
    return _passes_by_value(test, extensions.get(key))


@lru_cache(4096)
def _fact_steps(field: str) -> list[str]:
    return steps_of(field.removeprefix("facts."))


# Verdicts are kept instead of matchers, since all the searches of one matcher share an allowance of time.
@lru_cache(2**15, typed=True)
def _passes_by_value(test: Test, value: str | float | None) -> bool:
    return value_matcher(test)(value)


@lru_cache(2**15)
def _passes_by_name(test: Test, name: str) -> bool:
    return matcher(test, any_case=True)(name)
