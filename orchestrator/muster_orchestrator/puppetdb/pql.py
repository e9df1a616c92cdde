"""Turns PuppetDB's query language, PQL, into its AST form."""

import re
from typing import Any, Final

from muster_orchestrator.query.errors import BadQuery

MAX_DEPTH: Final = 40
_TOKEN: Final = re.compile(
    r"""\s*(?:(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<number>-?\d{1,30}(?:\.\d{1,30})?(?![\w.]))
      | (?P<word>[A-Za-z_](?:[\w?:-]|\.(?:"[^"]*")?)*)
      | (?P<mark>!=|!~|<=|>=|[=~<>!(){}\[\],]))""",
    re.VERBOSE,
)


def parse_pql(text: str) -> list[Any]:
    parser = _Parser(text)
    query = parser.query(0)
    parser.expect("end")
    return query


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens: list[tuple[str, str, int]] = []
        at, end = 0, len(text.rstrip())
        while at < end:
            found = _TOKEN.match(text, at)
            if found is None or found.lastgroup is None:
                raise BadQuery("this is not PQL", end - len(text[at:end].lstrip()) + 1)
            self._tokens.append((found.lastgroup, found[found.lastgroup], found.start(found.lastgroup) + 1))
            at = found.end()
        self._tokens.append(("end", "", end + 1))
        self._tokens.reverse()

    def _accept(self, *texts: str) -> str | None:
        kind, text, _ = self._tokens[-1]
        return self._tokens.pop()[1] if kind in ("mark", "word") and text in texts else None

    def _fault(self, wanted: str) -> BadQuery:
        _, text, position = self._tokens[-1]
        return BadQuery(f"expected {wanted}, found {repr(text[:40]) if text else 'the end'}", position)

    def _need(self, *texts: str) -> str:
        if found := self._accept(*texts):
            return found
        raise self._fault(" or ".join(texts))

    def expect(self, kind: str) -> str:
        if self._tokens[-1][0] != kind:
            raise self._fault({"word": "a field", "end": "the end"}.get(kind, f"a {kind}"))
        return self._tokens.pop()[1]

    def query(self, depth: int) -> list[Any]:
        entity, fields = self.expect("word"), []
        if self._accept("[") and not self._accept("]"):
            fields = [self._column()]
            while self._need(",", "]") == ",":
                fields.append(self._column())
        self._need("{")
        closing = self._tokens[-1][1] in ("}", "group", "order", "limit", "offset")
        body = [] if closing else [self._any(depth)]
        paging: list[Any] = []
        while (clause := self._need("}", "group", "order", "limit", "offset")) != "}":
            if clause == "group":
                body.append(["group_by", *(field for field, _ in self._ordering())])
            elif clause == "order":
                paging.append(["order_by", self._ordering()])
            else:
                paging.append([clause, self._number()])
        return ["from", entity, *([["extract", fields, *body]] if fields else body), *paging]

    def _column(self) -> Any:
        name = self.expect("word")
        if not self._accept("("):
            return name
        arguments = [] if self._tokens[-1][1] == ")" else [self.expect("word")]
        self._need(")")
        return ["function", name, *arguments]

    def _ordering(self) -> list[list[str]]:
        self._need("by")
        keys = [[self.expect("word"), self._accept("asc", "desc") or "asc"]]
        while self._accept(","):
            keys.append([self.expect("word"), self._accept("asc", "desc") or "asc"])
        return keys

    def _any(self, depth: int) -> list[Any]:
        parts = [self._all(depth)]
        while self._accept("or"):
            parts.append(self._all(depth))
        return parts[0] if len(parts) == 1 else ["or", *parts]

    def _all(self, depth: int) -> list[Any]:
        parts = [self._term(depth)]
        while self._accept("and"):
            parts.append(self._term(depth))
        return parts[0] if len(parts) == 1 else ["and", *parts]

    def _term(self, depth: int) -> list[Any]:
        if depth > MAX_DEPTH:
            raise BadQuery(f"a query may nest at most {MAX_DEPTH} deep", self._tokens[-1][2])
        if self._accept("!"):
            return ["not", self._term(depth + 1)]
        if self._accept("("):
            inner = self._any(depth + 1)
            self._need(")")
            return inner
        field = self.expect("word")
        if self._accept("{"):
            inside = [] if self._tokens[-1][1] == "}" else [self._any(depth + 1)]
            self._need("}")
            return ["subquery", field, *inside]
        operator = self._need("=", "!=", "~", "!~", "<", "<=", ">", ">=", "in", "is")
        if operator == "is":
            negated = self._accept("not")
            self._need("null")
            return ["null?", field, not negated]
        if operator == "in":
            return ["in", field, ["array", self._array()] if self._accept("[") else self.query(depth + 1)]
        test = [operator.removeprefix("!"), field, self._value()]
        return ["not", test] if operator.startswith("!") else test

    def _array(self) -> list[Any]:
        if self._accept("]"):
            return []
        values = [self._value()]
        while self._need(",", "]") == ",":
            values.append(self._value())
        return values

    def _number(self) -> int | float:
        text = self.expect("number")
        return float(text) if "." in text else int(text)

    def _value(self) -> Any:
        if truth := self._accept("true", "false"):
            return truth == "true"
        if self._tokens[-1][0] == "number":
            return self._number()
        text = self.expect("string")
        return text[1:-1].replace(f"\\{text[0]}", text[0])
