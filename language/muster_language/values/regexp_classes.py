"""Reads the character classes and escapes of Ruby's regular expressions."""

import re
from typing import Final, NamedTuple

from muster_language.errors import PuppetError

_MAX_DEPTH: Final = 100
_CONTROLS: Final = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "v": "\v", "a": "\a", "e": "\x1b", "b": "\b"}
_SHORTHANDS: Final = {"d": "digit", "w": "word", "s": "space", "h": "xdigit"}
# Each POSIX class, within ASCII and in all of Unicode.
_POSIX: Final = {
    "alnum": ("a-zA-Z0-9", r"\p{Alphabetic}\p{Nd}"),
    "alpha": ("a-zA-Z", r"\p{Alphabetic}"),
    "ascii": (r"\x00-\x7f", r"\x00-\x7f"),
    "blank": (r" \t", r"\p{Zs}\t"),
    "cntrl": (r"\x00-\x1f\x7f", r"\x00-\x1f\x7f-\x9f"),
    "digit": ("0-9", r"\p{Nd}"),
    "graph": ("!-~", r"\p{Graph}"),
    "lower": ("a-z", r"\p{Lowercase}"),
    "print": (" -~", r"\p{Print}"),
    "punct": (r"!-/:-@\[-`{-~", r"\p{P}$+<=>\^`|~"),
    "space": (r" \t-\r", r"\p{White_Space}"),
    "upper": ("A-Z", r"\p{Uppercase}"),
    "word": ("a-zA-Z0-9_", r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}"),
    "xdigit": ("0-9a-fA-F", "0-9a-fA-F"),
}
_POSIX_CLASS: Final = re.compile(r"\[:(\^?)([a-z]+):\]")
_PROPERTY: Final = re.compile(r"([pP])\{(\^?)([\w =.-]*)\}")
_BYTE: Final = re.compile(r"x([0-9a-fA-F]{1,2})|([0-7]{1,3})")
_CODE_POINTS: Final = re.compile(r"u(?:([0-9a-fA-F]{4})|\{ *((?:[0-9a-fA-F]{1,6}(?: +|(?=\})))+)\})")


def literal(character: str) -> str:
    return "\\" + character if character in "\\.^$*+?{}[]()|-&~" else character


class Members(NamedTuple):
    """A set of characters, as the inside of a Python class."""

    inside: str
    negated: bool = False

    def pattern(self) -> str:
        return f"[^{self.inside}]" if self.negated else f"[{self.inside}]"


class Reader:
    """A position in a Ruby pattern, with the flags that hold there."""

    def __init__(self, source: str, flags: str) -> None:
        self.source = source
        self.flags = flags
        self.position = 0
        self.extended = False

    def fault(self, cause: str) -> PuppetError:
        return PuppetError(f"/{self.source[:200]}/ is not a valid regular expression: {cause}")

    def peek(self) -> str:
        return self.source[self.position : self.position + 1]

    def next(self, cause: str) -> str:
        character = self.peek()
        if not character:
            raise self.fault(cause)
        self.position += 1
        return character

    def take(self, text: str) -> bool:
        found = self.source.startswith(text, self.position)
        if found:
            self.position += len(text)
        return found

    def read(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.source, self.position)
        if match:
            self.position = match.end()
        return match

    def posix(self, name: str, negated: bool, unicode: bool) -> Members:
        inside = _POSIX[name][unicode]
        self.extended |= "\\p" in inside
        return Members(inside, negated)

    def named_set(self) -> Members | None:
        """Reads a shorthand or a property, after its backslash."""
        letter = self.peek()
        if letter and letter in "dwshDWSH":
            self.position += 1
            return self.posix(_SHORTHANDS[letter.lower()], letter.isupper(), "u" in self.flags)
        match = self.read(_PROPERTY)
        if match is None:
            return None
        negated = (match[1] == "P") != bool(match[2])
        name = match[3]
        if name.lower() in _POSIX and name.lower() != "punct":
            return self.posix(name.lower(), negated, True)
        import regex

        try:
            regex.compile(f"\\p{{{name}}}")
        except regex.error:
            raise self.fault(f"no character property is named '{name}'") from None
        self.extended = True
        return Members(f"\\p{{{name}}}", negated)

    def escaped_characters(self) -> str:
        """Reads an escape that stands for text, after its backslash."""
        if match := self.read(_CODE_POINTS):
            points = [int(digits, 16) for digits in (match[1] or match[2]).split()]
            if any(point > 0x10FFFF or 0xD800 <= point <= 0xDFFF for point in points):
                raise self.fault("a \\u escape names no character")
            return "".join(map(chr, points))
        if _BYTE.match(self.source, self.position):
            return self.escaped_bytes()
        if self.take("c") or self.take("C-"):
            character = self.next("it ends inside an escape")
            return "\x7f" if character == "?" else chr(ord(character) & 0x1F)
        letter = self.next("it ends with a backslash")
        if letter in "ux":
            raise self.fault(f"\\{letter} needs hexadecimal digits")
        return _CONTROLS.get(letter, letter)

    def escaped_bytes(self) -> str:
        """Reads escaped bytes until they make one character of UTF-8."""
        data = bytearray()
        while len(data) < 4 and (not data or self.take("\\")) and (match := self.read(_BYTE)):
            data.append((int(match[1], 16) if match[1] else int(match[2], 8)) & 0xFF)
            if character := data.decode(errors="ignore"):
                return character
        raise self.fault("its escaped bytes are not UTF-8")

    def bracket(self, depth: int) -> str:
        """Reads a class after its '[', and gives a pattern for one character. Look-aheads do the set algebra."""
        if depth > _MAX_DEPTH:
            raise self.fault(f"classes may be nested at most {_MAX_DEPTH} deep")
        negated = self.take("^")
        operands = [self.union(depth, True)]
        while self.take("&&"):
            operands.append(self.union(depth, False))
        self.position += 1
        if len(operands) == 1 and not operands[0][1]:
            return Members(operands[0][0], negated).pattern()
        patterns = ["|".join([f"[{inside}]", *others] if inside else others) or "(?!)" for inside, others in operands]
        test = "".join(f"(?={pattern})" for pattern in patterns)
        return f"(?:(?!{test})(?s:.))" if negated else f"(?:{test}(?s:.))"

    def union(self, depth: int, first: bool) -> tuple[str, list[str]]:
        """Reads up to ']' or '&&'. Gives what fits inside one Python class, and patterns for the rest."""
        inside = []
        others = []
        if first and self.peek() == "]":
            if "]" not in self.source[self.position + 1 :]:
                raise self.fault("a class is empty")
            self.position += 1
            inside.append("\\]")
        while not self.source.startswith(("]", "&&"), self.position):
            member = self.member(depth)
            if isinstance(member, list):
                others += member
            elif isinstance(member, Members):
                if self.peek() == "-" and not self.source.startswith(("-]", "-&&"), self.position):
                    raise self.fault("a range starts with a class; write the hyphen as \\-")
                if member.negated:
                    others.append(member.pattern())
                else:
                    inside.append(member.inside)
            else:
                inside += map(literal, member)
                if not self.source.startswith(("-]", "-&&", "-["), self.position) and self.take("-"):
                    inside.append(self.range_end(member[-1], depth))
        return "".join(inside), others

    def range_end(self, start: str, depth: int) -> str:
        end = self.member(depth)
        if not isinstance(end, str):
            raise self.fault("a range ends with a class")
        if end[0] < start:
            raise self.fault(f"the range {start}-{end} is empty")
        return "-" + "".join(map(literal, end))

    def member(self, depth: int) -> str | Members | list[str]:
        """Reads characters, a named set, or (as a list of its one pattern) a nested class."""
        if match := self.read(_POSIX_CLASS):
            if match[2] not in _POSIX:
                raise self.fault(f"no POSIX class is named '{match[2]}'")
            return self.posix(match[2], bool(match[1]), "a" not in self.flags)
        character = self.next("a '[' is not closed")
        if character == "[":
            return [self.bracket(depth + 1)]
        if character == "\\":
            return self.named_set() or self.escaped_characters()
        return character
