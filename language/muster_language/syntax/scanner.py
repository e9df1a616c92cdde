"""Splits source text into tokens.

One pattern, `_TOKEN`, skips blanks and comments and matches the next token, whose group tells its kind. What depends on
context is decided by hand: whether `/` divides or opens a regex, and whether `[` or `(` continues an expression. At
each `${`, the scanning of a string calls back into that of code, so the result is one flat list (see `tokens.py`). A
heredoc's text is scanned when its tag is met, and skipped at the end of that line.
"""

import re
from sys import intern
from typing import Final

from muster_language.syntax import epp, heredoc
from muster_language.syntax.escapes import DOUBLE_QUOTED, unescape
from muster_language.syntax.limits import MAX_DEPTH, MAX_TOKENS, TOO_DEEP, TOO_MANY
from muster_language.syntax.tokens import BLANKS, KEYWORDS, ScanError, Token

_VARIABLE_NAME: Final = r"(?:::)?\w++(?>(?:::\w++)*)"
_TOKEN: Final = re.compile(
    rf"""(?>(?:[{BLANKS}\r\n]++|\#[^\n]*+|/\*.*?\*/)*)(?:
      (=>|[,;\]).?*]|:(?!:)|==|=~|=|!=|!~|!|->|~>|<-|<~|<<\||<\||\|>>|\|>|\||<<|<=|<|>>|>=|>|\+>|\+=|-=|\+|@@)
    | \$({_VARIABLE_NAME}|)
    | ((?:::)?[a-z]\w*+(?>(?:::[a-z]\w*+)*)(?!-++\w|::_))
    | '('(?=')|[^'\\]*+(?>(?:\\.[^'\\]*+)*))'
    | ((?:::)?[A-Z]\w*+(?>(?:::[A-Z]\w*+)*))
    | ((?>(?:(?:::)?[a-z_](?>(?:-*+\w++)*))+))
    | ((?:0[xX][0-9A-Fa-f]+|\d+(?:\.\d+)?(?:[eE]-?\d+)?)\b)
    | (.|\Z))""",
    re.ASCII | re.DOTALL | re.VERBOSE,
)
_OPERATOR, _VARIABLE, _NAME, _QUOTED, _TYPE, _WORD, _NUMBER = range(1, 8)
_LINE_END: Final = re.compile(rf"(?>(?:[{BLANKS}\r]++|#[^\n]*+|/\*.*?\*/)*)\n", re.DOTALL)
_BARE_VARIABLE: Final = re.compile(_VARIABLE_NAME, re.ASCII)
_QUOTE_ESCAPE: Final = re.compile(r"\\([\\'])")
_REGEX: Final = re.compile(r"/((?>(?:[^/\\]++|\\.)*))/", re.DOTALL)
_BAD_OCTAL: Final = re.compile(r"0(?![.xX]|[0-7]*\Z)")

# Each finds the text up to a string's end or its next interpolation.
# As in Puppet, a quote at the very start is text if another delimiter follows it, here and in single quotes.
_INTERPOLATES: Final = r"\$(?!\{|(?:::)?\w)"
_QUOTED_TEXT: Final = re.compile(rf'(?:"(?=["$]))?(?>(?:[^"$\\]++|\\.|{_INTERPOLATES})*)', re.ASCII | re.DOTALL)
_ESCAPED_TEXT: Final = re.compile(rf"(?>(?:[^$\\]++|\\.?|{_INTERPOLATES})*)", re.ASCII | re.DOTALL)
_RAW_TEXT: Final = re.compile(rf"(?>(?:[^$]++|{_INTERPOLATES})*)", re.ASCII)
_ALL_TEXT: Final = re.compile(r".*", re.DOTALL)

_BEFORE_DIVISION: Final = frozenset(
    {")", "]", "|>", "|>>", "NAME", "TYPE", "NUMBER", "STRING", "true", "false", "TAIL", "REGEX", "VARIABLE", "WORD"}
)
_NAMES_A_VARIABLE: Final = KEYWORDS | {"NAME", "WORD", "NUMBER"}
_SPACE: Final = frozenset(BLANKS + "\r\n")


def scan(text: str, template: bool = False) -> list[Token]:
    """The tokens of a manifest or a template. A fault is a token, so that an earlier syntax error is reported first."""
    scanner = _Scanner(text, 0)
    try:
        if template:
            scanner.template()
        else:
            scanner.code(0)
    except ScanError as error:
        scanner.tokens.append(("FAULT", error.message, error.offset, error.offset + 1))
    end = len(text.rstrip())
    # Two, since the parser looks one token ahead.
    scanner.tokens += [("END", "", end, end)] * 2
    return scanner.tokens


class _Scanner:
    """The tokens found so far in one file, or in one heredoc's text."""

    def __init__(self, text: str, depth: int) -> None:
        self.text = text
        self.tokens: list[Token] = []
        self.depth = depth
        self.after_heredocs = 0
        """Where to go on at the end of this line, if heredocs were opened on it."""

    def template(self) -> None:
        text = self.text
        tokens = self.tokens
        position = 0
        trim = False
        while True:
            plain, opened, tag = epp.read_text(text, position, trim)
            if plain:
                tokens.append(("TEXT", plain, position, opened))
            if tag is None:
                return
            if tag == "expression":
                tokens.append(("RENDER", "<%=", opened - 3, opened))
            position = self.code(opened, "%>")
            if position < 0:
                raise self._unclosed("tag", opened - 1, "%>", len(text))
            trim = position - 3 >= opened and text[position - 3] == "-"
            if tag == "expression":
                tokens.append(("RENDERED", "%>", position - 2, position))

    def code(self, position: int, closer: str = "") -> int:
        """Scans up to `closer`, which is `}` or `%>`, and gives the offset after it, or -1 if the text ends first."""
        text = self.text
        tokens = self.tokens
        add = tokens.append
        match = _TOKEN.match
        braces = 0
        while len(tokens) < MAX_TOKENS:
            if self.after_heredocs and _LINE_END.match(text, position):
                position, self.after_heredocs = self.after_heredocs, 0
            found = match(text, position)
            assert found is not None
            group = found.lastindex or 0
            value = found[group]
            start, position = found.span(group)
            if group == _OPERATOR:
                add((value, value, start, position))
            elif group == _VARIABLE:
                add(("VARIABLE", intern(value), start - 1, position))
            elif group == _NAME:
                add((value if value in KEYWORDS else "NAME", intern(value), start, position))
            elif group == _QUOTED:
                position += 1
                add(
                    ("STRING", _QUOTE_ESCAPE.sub(r"\1", value) if "\\" in value else intern(value), start - 1, position)
                )
            elif group == _TYPE:
                if text.startswith("::", position):
                    raise ScanError("Each part of a type's name must start with a capital letter", start)
                add(("TYPE", value, start, position))
            elif group == _WORD:
                add(("WORD", value, start, position))
            elif group == _NUMBER:
                if _BAD_OCTAL.match(value):
                    raise ScanError("A number that starts with 0 is octal, and has only the digits 0 to 7", start)
                add(("NUMBER", value, start, position))
            elif value == "{":
                braces += 1
                add((value, value, start, position))
            elif value == "}":
                if not braces and closer == "}":
                    return position
                braces -= 1
                add((value, value, start, position))
            elif value == "[":
                add(("LIST" if not start or text[start - 1] in _SPACE else "[", value, start, position))
            elif value == "(":
                add(("GROUP" if self._opens_line(start) else "(", value, start, position))
            elif value == '"':
                position = self._double_quoted(start)
            elif not value:
                return -1
            elif closer == "%>" and text.startswith(("%>", "-%>"), start):
                return start + (2 if value == "%" else 3)
            else:
                position = self._other_token(value, start)
        raise ScanError(TOO_MANY, position)

    def _opens_line(self, start: int) -> bool:
        while start and self.text[start - 1] in _SPACE:
            start -= 1
            if self.text[start] == "\n":
                return True
        return not start

    def _other_token(self, character: str, start: int) -> int:
        text = self.text
        tokens = self.tokens
        if text.startswith("@(", start):
            return self._heredoc(start)
        if text.startswith("/*", start):
            raise ScanError("This comment has no closing */", start)
        divides = bool(tokens) and tokens[-1][0] in _BEFORE_DIVISION
        if character == "/" and not divides and (regex := _REGEX.match(text, start)):
            tokens.append(("REGEX", regex[1].replace("\\/", "/"), start, regex.end()))
            return regex.end()
        if character in "/%-@":
            tokens.append((character, character, start, start + 1))
            return start + 1
        if character in "0123456789":
            raise ScanError("This is not a valid number", start)
        if character == "'":
            raise ScanError("This string has no closing quote", start)
        raise ScanError(f"Syntax error: {character!r} can't stand here", start)

    def _unclosed(self, what: str, opening: int, closer: str, offset: int) -> ScanError:
        lines = self.text.count("\n", opening, offset)
        unit = "line" if lines == 1 else "lines"
        where = f" that opens {lines} {unit} above" if lines else ""
        return ScanError(f"The {what}{where} has no closing {closer}", offset)

    def _double_quoted(self, start: int) -> int:
        """A fault anywhere in a string comes before any syntax error in its interpolations."""
        first = len(self.tokens)
        try:
            return self._string(start, start + 1, _QUOTED_TEXT, DOUBLE_QUOTED)
        except ScanError:
            del self.tokens[first:]
            raise

    def _string(self, start: int, position: int, pattern: re.Pattern[str], escapes: str) -> int:
        """Scans a double-quoted string or, with any other pattern, the whole text."""
        text = self.text
        add = self.tokens.append
        opening = start
        first = True
        while len(self.tokens) < MAX_TOKENS:
            found = pattern.match(text, position)
            assert found is not None
            value = found[0]
            if escapes and "\\" in value:
                value = unescape(value, escapes, position)
            position = found.end()
            if not text.startswith("$", position):
                if pattern is _QUOTED_TEXT:
                    if not text.startswith('"', position):
                        raise self._unclosed("string", opening, "quote", start)
                    position += 1
                add(("STRING" if first else "TAIL", value, start, position))
                return position
            add(("HEAD" if first else "MIDDLE", value, start, position))
            first = False
            if name := _BARE_VARIABLE.match(text, position + 1):
                add(("VARIABLE", intern(name[0]), position, name.end()))
                start = position = name.end()
            else:
                start = position = self._interpolation(position)
        raise ScanError(TOO_MANY, position)

    def _interpolation(self, start: int) -> int:
        tokens = self.tokens
        first = len(tokens)
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise ScanError(TOO_DEEP, start)
        end = self.code(start + 2, "}")
        self.depth -= 1
        if end < 0:
            raise self._unclosed("${", start, "}", len(self.text))
        count = len(tokens) - first
        if count and tokens[first][0] in _NAMES_A_VARIABLE and (count == 1 or tokens[first + 1][0] in (".", "[")):
            if tokens[first][0] in ("true", "false"):
                raise ScanError(f"Here {tokens[first][0]} would name a variable: put it in parentheses", start)
            tokens[first] = ("VARIABLE", *tokens[first][1:])
        return end

    def _heredoc(self, start: int) -> int:
        opening = heredoc.read_opening(self.text, start)
        first_line = self.after_heredocs or self.text.find("\n", opening.end) + 1
        if not first_line:
            raise ScanError("This heredoc has no text", start)
        body = heredoc.read_body(self.text, first_line, opening.tag)
        self.after_heredocs = body.end
        if not opening.interpolates:
            pattern = _ALL_TEXT
        elif "$" in opening.escapes:
            pattern = _ESCAPED_TEXT
        else:
            pattern = _RAW_TEXT
        inner = _Scanner(body.text, self.depth)
        try:
            inner._string(0, 0, pattern, opening.escapes)
        except ScanError as error:
            raise ScanError(error.message, body.origin(error.offset)) from None
        self.tokens.append(("HEREDOC", opening.syntax, start, opening.end))
        self.tokens += [(kind, value, body.origin(at), body.origin(to)) for kind, value, at, to in inner.tokens]
        return opening.end
