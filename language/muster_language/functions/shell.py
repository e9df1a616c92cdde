"""`shellquote`, which makes words safe for a Bourne shell."""

import re
from typing import Final

from muster_language.functions.builtin import builtin
from muster_language.functions.legacy import legacy_arguments, required_text
from muster_language.values import Value, flatten

_SAFE: Final = re.compile(r"[a-zA-Z0-9@%_+=:,./-]+")
_SPECIAL_IN_QUOTES: Final = re.compile(r'[!"`$\\]')


@builtin("shellquote", "Any*")
def shellquote(*words: Value) -> str:
    flat = flatten(legacy_arguments(words, "shellquote"))
    return " ".join(_quoted(required_text(word, "shellquote")) for word in flat)


def _quoted(word: str) -> str:
    if _SAFE.fullmatch(word):
        return word
    if "'" not in word and _SPECIAL_IN_QUOTES.search(word):
        return f"'{word}'"
    return '"' + _SPECIAL_IN_QUOTES.sub(r"\\\g<0>", word) + '"'
