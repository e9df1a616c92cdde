"""Reads a point in time from text, with the directives of Ruby's `strptime`."""

import re
from collections.abc import Sequence
from typing import Final

from muster_language.errors import PuppetError
from muster_language.values.calendar import DAY, MONTHS, SHORTHANDS, WEEKDAYS, days_since_epoch, zone_offset
from muster_language.values.timespan import SECOND

_WITHOUT_ZONE: Final = ("%FT%T.%N", "%FT%T", "%F %T.%N", "%F %T", "%F")
_WITH_ZONE: Final = tuple(f"{template} %Z" for template in _WITHOUT_ZONE)
_SYNONYMS: Final = dict(zip("eklhBAPzL", "dHIbbapZN", strict=True))
_PAIR: Final = " [0-9]|[0-9]{1,2}+"
_PATTERNS: Final = {
    **dict.fromkeys("dHIUW", _PAIR),
    **dict.fromkeys("mMSyCVg", "[0-9]{1,2}+"),
    **dict.fromkeys("YG", "[-+]?[0-9]{1,18}+"),
    **dict.fromkeys("uw", "[0-7]"),
    "j": "[0-9]{1,3}+",
    "N": "[0-9]++",
    "b": "(?i:" + "|".join(f"{name[:3]}(?>(?:{name[3:]})?)" for name in MONTHS) + ")",
    "a": "(?i:" + "|".join(f"{name[:3]}(?>(?:{name[3:]})?)" for name in WEEKDAYS) + ")",
    "p": r"(?i:[ap](?:m|\.m\.))",
    "Z": r"(?i:(?:gmt|utc?)?[-+][0-9:]++|[a-z]+ (?:standard|daylight) time|[a-z]++(?: dst)?)",
}
_BEFORE_DIGITS: Final = {"Y": "[-+]?[0-9]{1,4}+", "N": "[0-9]{1,9}+"}
_LIMITS: Final = {"m": (1, 12), "d": (1, 31), "H": (0, 24), "I": (1, 12), "M": (0, 59), "S": (0, 60), "j": (1, 366)}


def parse_time(text: str, formats: str | Sequence[str] | None, timezone: str | None) -> int:
    """Nanoseconds since 1970, by the first of `formats` that fits."""
    if formats is None:
        formats = _WITHOUT_ZONE if timezone else _WITH_ZONE + _WITHOUT_ZONE
    elif isinstance(formats, str):
        formats = [formats]
    for template in formats:
        fields = _fields(text, template)
        if fields is not None and not (timezone and "Z" in fields):
            zone = timezone or fields.get("Z")
            return _nanoseconds(fields) - (zone_offset(zone) if zone else 0) * SECOND
    raise PuppetError(f"'{text}' is not a Timestamp in the form {' or '.join(formats)}")


def _fields(text: str, template: str) -> dict[str, str] | None:
    template = re.sub("%[EO]?(.)", lambda match: SHORTHANDS.get(match[1], f"%{match[1]}"), template)
    tokens = re.findall(r"(?s)%[-^_0:]*.|.", template)
    letters = []
    pattern = ""
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        letter = _SYNONYMS.get(token[-1], token[-1]) if len(token) > 1 else None
        if token.isspace() or letter in ("n", "t"):
            pattern += r"\s*+"
        elif letter in _PATTERNS:
            crowded = re.fullmatch(r"[0-9]|%[CdeHIjkLlMmNSYy]", following)
            pattern += f"({(crowded and _BEFORE_DIGITS.get(letter)) or _PATTERNS[letter]})"
            letters.append(letter)
        else:
            pattern += re.escape("%" if letter == "%" else token)
    match = re.fullmatch(pattern, text)
    if match is None:
        return None
    fields = dict(zip(letters, match.groups(), strict=True))
    in_range = all(low <= int(fields.get(letter, low)) <= high for letter, (low, high) in _LIMITS.items())
    return fields if in_range else None


def _nanoseconds(fields: dict[str, str]) -> int:
    if "Y" in fields:
        year = int(fields["Y"])
    elif "y" in fields:
        year = int(fields.get("C", 19 if int(fields["y"]) >= 69 else 20)) * 100 + int(fields["y"])
    else:
        raise PuppetError("The format of a Timestamp must have a year")
    month = int(fields.get("m", 1))
    if "b" in fields:
        month = [name[:3] for name in MONTHS].index(fields["b"][:3].capitalize()) + 1
    hour = int(fields.get("H") or fields.get("I") or 0)
    if "p" in fields:
        hour %= 12
        if fields["p"][0] in "pP":
            hour += 12
    days = days_since_epoch(year, month, int(fields.get("d", 1)))
    seconds = days * DAY + hour * 3600 + int(fields.get("M", 0)) * 60 + int(fields.get("S", 0))
    return seconds * SECOND + int(fields.get("N", "")[:9].ljust(9, "0"))
