"""Turns PQL into the AST form of a query, by the grammar in pql.lark."""

import functools
import json
import re
from typing import Any, Final

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from muster_model.puppetdb.errors import BadQuery

MAX_DEPTH: Final = 40
_ESCAPES: Final = re.compile(r'(?:\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})+|\\[\s\S]')
_DEPTH_STEPS: Final = {"LPAR": 1, "LBRACE": 1, "LSQB": 1, "RPAR": -1, "RBRACE": -1, "RSQB": -1}
_TERMINAL_WORDS: Final = {
    "$END": "the end",
    "NAME": "a name",
    "STRING": "a string",
    "NUMBER": "a number",
    "BOOLEAN": "a boolean",
    "OPERATOR": "an operator",
    "DIRECTION": "'asc', 'desc'",
}

Ast = list[Any]


def parse_pql(text: str) -> Ast:
    parser = _parser().parse_interactive(text)
    depth = 0
    try:
        for token in parser.iter_parse():
            depth += _DEPTH_STEPS.get(token.type, 0)
            if depth > MAX_DEPTH:
                raise BadQuery(f"a query may nest at most {MAX_DEPTH} deep", _position(token))
        query: Ast = parser.feed_eof()
    except UnexpectedToken as error:
        start = len(text.rstrip()) if error.token.type == "$END" else _position(error.token) - 1
        raise _syntax_error(text, start, parser.accepts()) from None
    except UnexpectedCharacters as error:
        raise _syntax_error(text, error.pos_in_stream or 0, parser.accepts()) from None
    return query


@functools.cache
def _parser() -> Lark:
    return Lark.open("pql.lark", rel_to=__file__, start="query", parser="lalr", transformer=_AstBuilder())


def _position(token: Token) -> int:
    return (token.start_pos or 0) + 1


def _syntax_error(text: str, start: int, terminals: set[str]) -> BadQuery:
    rest = text[start:].strip()
    if "STRING" in terminals and rest.startswith(("'", '"')):
        return BadQuery("this string has no closing quote", start + 1)
    *others, last = sorted(map(_described, terminals or {"$END"}))
    wanted = f"{', '.join(others)} or {last}" if others else last
    found = repr(rest.split()[0][:40]) if rest else "the end"
    return BadQuery(f"expected {wanted}, found {found}", start + 1)


def _described(terminal: str) -> str:
    if terminal in _TERMINAL_WORDS:
        return _TERMINAL_WORDS[terminal]
    return repr(_parser().get_terminal(terminal).pattern.value.removesuffix(r"\b"))


def _unescaped(escapes: re.Match[str]) -> str:
    """JSON's escapes have JSON's meaning. Any other, such as the \\d of a pattern, stays as it is."""
    try:
        return str(json.loads(f'"{escapes[0]}"'))
    except json.JSONDecodeError:
        return escapes[0]


@v_args(inline=True)
class _AstBuilder(Transformer[Token, Ast]):
    """The AST form of each of the grammar's rules, given that of its parts."""

    def query(self, entity: Token, columns: Ast | None, condition: Ast | None, *clauses: Ast) -> Ast:
        body = [condition] if condition else []
        body += [clause for clause in clauses if clause[0] == "group_by"]
        paging = [clause for clause in clauses if clause[0] != "group_by"]
        if columns:
            body = [["extract", columns, *body]]
        return ["from", str(entity), *body, *paging]

    def array(self, *items: Any) -> Ast:
        return list(items)

    projection = fields = array

    def function(self, name: Token, *arguments: str) -> Ast:
        return ["function", str(name), *arguments]

    def any_of(self, *parts: Ast) -> Ast:
        return ["or", *parts]

    def all_of(self, *parts: Ast) -> Ast:
        return ["and", *parts]

    def negation(self, part: Ast) -> Ast:
        return ["not", part]

    def subquery(self, entity: Token, condition: Ast | None) -> Ast:
        return ["subquery", str(entity), condition] if condition else ["subquery", str(entity)]

    def comparison(self, field: str, operator: Token, value: Any) -> Ast:
        if operator.startswith("!"):
            return ["not", [operator[1:], field, value]]
        return [str(operator), field, value]

    def is_null(self, field: str) -> Ast:
        return ["null?", field, True]

    def is_not_null(self, field: str) -> Ast:
        return ["null?", field, False]

    def in_array(self, field: str, values: Ast) -> Ast:
        return ["in", field, ["array", values]]

    def in_query(self, fields: str | Ast, query: Ast) -> Ast:
        return ["in", fields, query]

    def field(self, name: Token) -> str:
        return str(name)

    def group_by(self, *columns: Any) -> Ast:
        return ["group_by", *columns]

    def order_by(self, *keys: Ast) -> Ast:
        return ["order_by", list(keys)]

    def sort_key(self, field: str, direction: Token | None) -> Ast:
        return [field, str(direction or "asc")]

    def limit(self, number: float) -> Ast:
        return ["limit", number]

    def offset(self, number: float) -> Ast:
        return ["offset", number]

    def string(self, token: Token) -> str:
        if token.startswith("'"):
            return token[1:-1].replace("\\'", "'")
        text = _ESCAPES.sub(_unescaped, token[1:-1])
        if re.search("[\ud800-\udfff]", text):
            raise BadQuery("this string holds half of a surrogate pair", _position(token))
        return text

    def number(self, token: Token) -> float:
        if len(token) <= 100:
            number = float(token) if "." in token else int(token)
            if abs(number) < (float("inf") if "." in token else 2**63):
                return number
        raise BadQuery("this number is too large", _position(token))

    def boolean(self, token: Token) -> bool:
        return str(token) == "true"
