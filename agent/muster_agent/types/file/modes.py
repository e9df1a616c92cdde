"""File modes, in octal or in chmod's symbols."""

import re

from muster_agent.errors import ResourceError

_OCTAL = re.compile(r"0?[0-7]{1,4}")
_SYMBOLIC = re.compile(r"[ugoa]*[-=+][-=+rstwxXugo]*(,[ugoa]*[-=+][-=+rstwxXugo]*)*")
_SHIFTS = {"u": 6, "g": 3, "o": 0}
_BITS = {"r": 4, "w": 2, "x": 1}
_SPECIAL = {"u": 0o4000, "g": 0o2000, "o": 0o1000}
_STICKY = 0o1000


def check_mode(mode: object) -> str:
    if type(mode) is not str:
        raise ResourceError("mode must be a quoted string, such as '0644'")
    if not (_OCTAL.fullmatch(mode) or _SYMBOLIC.fullmatch(mode)):
        raise ResourceError(f"{mode!r} is not a mode: give octal digits such as '0644', or symbols such as 'u=rw,go=r'")
    return mode


def resulting_mode(mode: str, current: int, is_folder: bool) -> int:
    """In octal, whoever may read a folder may also search it."""
    if mode.isdigit():
        bits = int(mode, 8)
        return bits | (bits & 0o444) >> 2 if is_folder else bits
    searchable = is_folder or bool(current & 0o111)
    for clause in mode.split(","):
        actions = clause.lstrip("ugoa")
        before = current
        for who in dict.fromkeys((clause[: -len(actions)] or "a").replace("a", "ugo")):
            for operator, letters in re.findall(r"([-=+])([^-=+]*)", actions):
                if "X" in letters and operator != "+":
                    raise ResourceError(f"in the mode {mode!r}, X can only follow +")
                bits = _named_bits(letters, who, before, searchable)
                if operator == "=":
                    # Unlike chmod's, Puppet's `=` leaves the set-id and sticky bits alone.
                    current &= ~(7 << _SHIFTS[who])
                current = current & ~bits if operator == "-" else current | bits
    return current


def _named_bits(letters: str, who: str, before: int, searchable: bool) -> int:
    bits = 0
    for letter in letters:
        if letter in "st":
            bits |= _SPECIAL[who] if letter == "s" else _STICKY
        elif letter in _SHIFTS:
            bits |= (before >> _SHIFTS[letter] & 7) << _SHIFTS[who]
        else:
            bits |= _BITS.get(letter, searchable) << _SHIFTS[who]
    return bits
