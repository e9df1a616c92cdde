"""Each line of answers/*.tsv is an expression, a tab, and what Puppet 7.23 gave for it: rich data, or `error`."""

import json
from pathlib import Path

import pytest

from muster_language.errors import PuppetError
from muster_language.types.rich_data import to_rich_data

TABLES = sorted((Path(__file__).parent / "answers").glob("*.tsv"))


@pytest.mark.parametrize("table", TABLES, ids=lambda path: path.stem)
def test_expressions_give_what_puppet_gives(table, evaluate):
    def outcome(expression):
        try:
            return json.dumps(to_rich_data(evaluate(expression)))
        except PuppetError:
            return "error"

    wanted = dict(line.split("\t") for line in table.read_text(encoding="utf-8").splitlines())
    assert wanted
    assert {expression: outcome(expression) for expression in wanted} == wanted
