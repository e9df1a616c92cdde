"""Translates Ruby's regular expressions to Python's, and bounds how far each can backtrack.

A recursive descent parser turns each construct into a `Piece`: its Python text, and a bound on the ways in which it can
match. A sequence multiplies those bounds, alternatives add them, and a repeat of something ambiguous has none. The
whole pattern's bound gives the length of text that is safe to search without a timeout.
"""

import re
from math import comb
from typing import Final, NamedTuple

from muster_language.errors import PuppetError
from muster_language.values.regexp_classes import Reader, literal

MAX_DEPTH: Final = 100
_MAX_REPEAT: Final = 100_000
_MAX_SIZE: Final = 200_000
_STEP_BUDGET: Final = 30_000_000
_ENDLESS: Final = 1_000

_INTERVAL: Final = re.compile(r"\{(?:([0-9]+)(,([0-9]*))?|,([0-9]+))\}")
_FLAGS: Final = re.compile(r"\?([imxadu]*)(?:-([imx]*))?([:)])")
_NAMED: Final = re.compile(r"\?(?:<([^\W\d][^>]*)>|'([^\W\d][^']*)')")
_REFERENCE: Final = re.compile(r"<([^>]+)>|'([^']+)'")
_CONDITION: Final = re.compile(r"\?\((?:([0-9]+)|<([^>]+)>|'([^']+)')\)")
_DIGITS: Final = re.compile(r"[1-9][0-9]*")
_QUANTIFIERS: Final = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_ESCAPES: Final = {
    "A": r"\A",
    "z": r"\Z",
    "Z": r"(?=\n?\Z)",
    "b": r"\b",
    "B": r"(?!\b)",
    "R": r"(?>\r\n|[\n-\r\x85\u2028\u2029])",
}
_ASCII_BOUNDARIES: Final = {"b": r"(?a:\b)", "B": r"(?!(?a:\b))"}


class Piece(NamedTuple):
    """Part of a Python pattern. It can match at one place of a text of n characters in `ways * n ** degree` ways."""

    text: str
    ways: int = 1
    degree: int = 0
    size: int = 1
    """How many parts it has once the least count of each repeat is written out."""


class Translation(NamedTuple):
    """A Ruby pattern in Python's syntax, with what is needed to run it."""

    pattern: str
    extended: bool
    """Whether the pattern uses syntax that only the `regex` library has."""
    safe_length: int
    """The longest text on which even the worst backtracking is quick."""
    names: dict[str, list[int]]


def translate(source: str, flags: str) -> Translation:
    parser = _Parser(source, flags, {})
    piece = parser.whole()
    if parser.names:
        # One named group stops the plain ones from capturing, and a name may be used before its group.
        parser = _Parser(source, flags, parser.names)
        piece = parser.whole()
    parser.check_references()
    text = f"(?i:{piece.text})" if "i" in flags else piece.text
    return Translation(text, parser.extended, _safe_length(piece), parser.names)


def _safe_length(piece: Piece) -> int:
    if piece.degree >= _ENDLESS:
        return -1
    length = 1 << 22
    loops = piece.degree + 1
    while length and piece.ways * (1 + piece.size // 32) * comb(length + loops, loops) > _STEP_BUDGET:
        length = length * 2 // 3
    return length or -1


def _repeated(piece: Piece, least: int, most: int | None, manner: str) -> Piece:
    text = f"{piece.text}{{{least},{'' if most is None else most}}}"
    # Before Python 3.11.5, a possessive repeat of a group matches wrongly. An atomic group means the same.
    text = f"(?>{text})" if manner == "+" else text + manner
    if piece.ways == 1 and piece.degree == 0:
        ways, degree = (1, 1) if most is None or most - least > 8 else (most - least + 1, 0)
    elif most is None or most > 16:
        ways, degree = 1, _ENDLESS
    else:
        ways, degree = min(piece.ways**most * (most - least + 1), _STEP_BUDGET), piece.degree * most
    return Piece(text, ways, degree, piece.size * max(least, 1))


class _Parser(Reader):
    """One pass over a Ruby pattern. A pattern with named groups needs a second, which knows their names."""

    def __init__(self, source: str, flags: str, known_names: dict[str, list[int]]) -> None:
        super().__init__(source, flags)
        self.known_names = known_names
        self.names: dict[str, list[int]] = {}
        self.groups = 0
        self.variable_repeats = 0
        # The groups that have matched nothing yet at this point, so that a call to one would never end.
        self.just_opened = {0}
        self.highest_reference = 0
        self.unknown_names: list[str] = []

    def whole(self) -> Piece:
        piece = self.alternatives(0)
        if self.position < len(self.source):
            raise self.fault("a ')' closes nothing")
        return piece

    def check_references(self) -> None:
        if self.unknown_names:
            raise self.fault(f"no group is named '{self.unknown_names[0]}'")
        if self.highest_reference > self.groups:
            raise self.fault(f"there is no group {self.highest_reference}")

    def alternatives(self, depth: int) -> Piece:
        if depth > MAX_DEPTH:
            raise PuppetError(f"A regular expression's groups may be nested at most {MAX_DEPTH} deep")
        opened = set(self.just_opened)
        options = [self.sequence(depth)]
        while self.take("|"):
            self.just_opened = set(opened)
            options.append(self.sequence(depth))
        text = "|".join(option.text for option in options)
        _, ways, degrees, sizes = zip(*options, strict=True)
        return Piece(text, sum(ways), max(degrees), sum(sizes))

    def sequence(self, depth: int) -> Piece:
        texts = []
        ways = 1
        degree = 0
        size = 1
        while self.skip_comments() not in ("", "|", ")"):
            piece = self.quantified(self.atom(depth))
            self.just_opened.clear()
            texts.append(piece.text)
            ways = min(ways * piece.ways, _STEP_BUDGET)
            degree += piece.degree
            size += piece.size
        return Piece("".join(texts), ways, degree, size)

    def skip_comments(self) -> str:
        """Moves to the next character that means something, and gives it."""
        while True:
            character = self.peek()
            if character == "(" and self.take("(?#"):
                while (inside := self.next("a comment is not closed")) != ")":
                    if inside == "\\":
                        self.position += 1
            elif "x" in self.flags and character and character in " \t\n\r\f":
                self.position += 1
            elif "x" in self.flags and character == "#":
                self.position = self.source.find("\n", self.position) + 1 or len(self.source)
            else:
                return character

    def quantified(self, piece: Piece) -> Piece:
        for count in range(MAX_DEPTH):
            character = self.skip_comments()
            if character in _QUANTIFIERS:
                self.position += 1
                least, most = _QUANTIFIERS[character]
                manner = self.peek() if self.peek() in ("?", "+") else ""
                self.position += len(manner)
            elif character == "{" and (interval := self.read(_INTERVAL)):
                least, most, manner = self.interval(interval)
            else:
                return piece
            if count:
                piece = piece._replace(text=f"(?:{piece.text})")
            if least != most:
                self.variable_repeats += 1
            piece = _repeated(piece, least, most, manner)
            if piece.size > _MAX_SIZE:
                raise self.fault(f"its repeats multiply to more than {_MAX_SIZE:,}")
        raise self.fault("it has too many quantifiers in a row")

    def interval(self, match: re.Match[str]) -> tuple[int, int | None, str]:
        low, comma, high, only_high = match.groups()
        if any(bound and (len(bound) > 9 or int(bound) > _MAX_REPEAT) for bound in (low, high, only_high)):
            raise self.fault(f"a repeat count may be at most {_MAX_REPEAT}")
        if low and not comma:
            # Ruby reads a{2}? as an optional a{2}, not as a lazy one.
            return int(low), int(low), ""
        upper = high or only_high
        least = int(low or 0)
        most = int(upper) if upper else None
        if most is not None and least > most:
            raise self.fault(f"{match[0]} has its minimum above its maximum")
        return least, most, "?" if self.take("?") else ""

    def atom(self, depth: int) -> Piece:
        character = self.peek()
        if character in "*+?" or (character == "{" and _INTERVAL.match(self.source, self.position)):
            raise self.fault(f"'{character}' has nothing to repeat")
        self.position += 1
        if character == "(":
            outer = self.flags
            piece = self.group(depth + 1)
            self.flags = outer
            return piece
        if character == "[":
            return Piece(self.bracket(depth))
        if character == "\\":
            return self.escape()
        if character == ".":
            return Piece("(?s:.)" if "m" in self.flags else ".")
        if character == "^":
            # In Ruby no line starts after a final newline.
            return Piece(r"(?:^(?!(?<=\n)\Z))")
        return Piece("(?:$)" if character == "$" else literal(character))

    def group(self, depth: int) -> Piece:
        if self.peek() != "?":
            return self.enclosed("(?:" if self.known_names else self.capture(None), depth)
        for opening in ("?:", "?=", "?!", "?<=", "?<!", "?>"):
            if self.take(opening):
                before = self.variable_repeats
                piece = self.enclosed("(" + opening, depth)
                if opening[1] == "<" and (piece.degree or self.variable_repeats > before):
                    raise self.fault("a look-behind must have a fixed length")
                return piece
        if named := self.read(_NAMED):
            return self.enclosed(self.capture(named[1] or named[2]), depth)
        if condition := self.read(_CONDITION):
            return self.enclosed(f"(?({self.numbers(condition[1] or condition[2] or condition[3])[0]})", depth)
        if self.take("?~"):
            absent = self.enclosed("(?:", depth)
            self.extended = True
            return Piece(rf"(?:(?:(?!{absent.text})[\s\S])*)", 1, _ENDLESS)
        if options := self.read(_FLAGS):
            return self.with_flags(options[1], options[2] or "", options[3] == ":", depth)
        raise self.fault("'(?' starts no known kind of group")

    def with_flags(self, on: str, off: str, enclosing: bool, depth: int) -> Piece:
        dropped = off + ("adu" if set(on) & set("adu") else "")
        self.flags = "".join(flag for flag in self.flags if flag not in dropped)
        self.flags += "".join(flag for flag in on if flag not in off)
        opening = "(?i:" if "i" in self.flags else "(?-i:"
        if enclosing:
            return self.enclosed(opening, depth)
        # Bare flags take in the rest of their group, later alternatives included.
        rest = self.alternatives(depth)
        return rest._replace(text=f"{opening}{rest.text})")

    def enclosed(self, opening: str, depth: int) -> Piece:
        inner = self.alternatives(depth)
        if not self.take(")"):
            raise self.fault("a '(' is not closed")
        self.just_opened.clear()
        return inner._replace(text=f"{opening}{inner.text})")

    def capture(self, name: str | None) -> str:
        self.groups += 1
        self.just_opened.add(self.groups)
        if name is None:
            return "("
        numbers = self.names.setdefault(name, [])
        numbers.append(self.groups)
        return f"(?P<{name}>" if name.isidentifier() and len(numbers) == 1 else "("

    def numbers(self, reference: str) -> list[int]:
        """The groups that a name, a number or a relative number stands for."""
        if re.fullmatch(r"[-+]?[0-9]{1,6}", reference):
            number = int(reference) + {"-": self.groups + 1, "+": self.groups}.get(reference[0], 0)
            if number < 0 or (self.known_names and number):
                raise self.fault(f"group {reference} can't be referred to by number")
            self.highest_reference = max(self.highest_reference, number)
            return [number]
        if reference not in self.known_names:
            self.unknown_names.append(reference)
            return [1]
        if not self.names.get(reference):
            self.extended = True
        order = sorted(number for numbers in self.known_names.values() for number in numbers)
        return [order.index(number) + 1 for number in reversed(self.known_names[reference])]

    def escape(self) -> Piece:
        letter = self.peek()
        if letter in _ESCAPES:
            self.position += 1
            table = _ASCII_BOUNDARIES if "a" in self.flags and letter in "bB" else _ESCAPES
            return Piece(f"(?:{table[letter]})")
        if letter in ("G", "K", "X"):
            self.position += 1
            self.extended = True
            return Piece(f"(?:\\{letter})")
        if letter in ("k", "g") and (reference := _REFERENCE.match(self.source, self.position + 1)):
            self.position = reference.end()
            numbers = self.numbers(reference[1] or reference[2])
            if letter == "g":
                if numbers[0] in self.just_opened and not self.unknown_names:
                    raise self.fault("a group starts by calling itself, which never ends")
                self.extended = True
                return Piece(f"(?{numbers[0]})", 1, _ENDLESS)
            return Piece("(?:" + "|".join(f"\\{number}" for number in numbers) + ")", len(numbers), 1)
        digits = _DIGITS.match(self.source, self.position)
        if digits and len(digits[0]) < 3 and int(digits[0]) <= max(9, self.groups):
            self.position = digits.end()
            return Piece(f"(?:\\{self.numbers(digits[0])[0]})", 1, 1)
        if members := self.named_set():
            return Piece(members.pattern())
        characters = self.escaped_characters()
        return Piece(literal(characters) if len(characters) == 1 else f"(?:{''.join(map(literal, characters))})")
