"""Stand-ins for values that were not decrypted, and how a catalog that holds them is compared with a real one.

Code does more with a secret than copy it: it hashes it, encodes it, and writes it into files. So the node is compiled
twice, with other placeholders each time. Whatever differs between those two catalogs comes from a secret, and may be
anything in the real one. All the rest must be the same there.
"""

import hashlib
import re
from itertools import takewhile
from typing import Any, Final

from muster_model.catalog import (
    CatalogDocument,
    ref_of,
    renamed_edges,
)

PLACEHOLDER: Final = re.compile(r"NOT_DECRYPTED_[0-9a-f]{16}")
_WORD_OR_MARK: Final = re.compile(r"[\w+/.$]+=*|[\s\S]")
_GAP: Final = None

_Outline = list[str | None]
"""Pieces of text, and gaps where a secret had a part."""


def placeholder(ciphertext: str, seed: int) -> str:
    """Letters, digits and underscores, which no quoting or escaping changes."""
    digest = hashlib.sha256(f"{seed} {''.join(ciphertext.split())}".encode()).hexdigest()
    return f"NOT_DECRYPTED_{digest[:16]}"


def fill_in_secrets(first: CatalogDocument, second: CatalogDocument, real: CatalogDocument) -> set[str]:
    """Gives the catalog `first` the titles and values of `real` that fit its own, and returns the secrets in them.

    A parameter that comes from a secret and does not fit is marked as sensitive, so that no diff shows it.
    """
    matcher = _SecretMatcher()
    reals = {ref_of(each): each for each in real["resources"]}
    unclaimed = reals.keys() - set(map(ref_of, first["resources"]))
    renamed = {}
    seconds = {ref_of(each): each for each in second["resources"]}
    in_step = [each["type"] for each in first["resources"]] == [each["type"] for each in second["resources"]]
    for index, resource in enumerate(first["resources"]):
        other = second["resources"][index] if in_step else seconds.get(ref_of(resource), resource)
        reference = ref_of(resource)
        if reference != ref_of(other):
            candidates = (each for each in reals if each in unclaimed)
            if found := next((each for each in candidates if matcher.fits(reference, ref_of(other), each)), None):
                unclaimed.remove(found)
                renamed[reference] = found
                resource["title"] = reals[found]["title"]
        wanted = reals[ref_of(resource)]["parameters"] if ref_of(resource) in reals else {}
        for name, value in resource["parameters"].items():
            varied = other["parameters"].get(name, value)
            if varied != value:
                resource["parameters"][name] = matcher.filled(value, varied, wanted.get(name))
                if resource["parameters"][name] != wanted.get(name):
                    resource["sensitive_parameters"] = [*resource.get("sensitive_parameters", ()), name]
    first["edges"] = renamed_edges(first["edges"], renamed)
    return matcher.secrets


class _SecretMatcher:
    """Takes over real values where they differ from compiled ones only in what came from a secret."""

    def __init__(self) -> None:
        self.secrets: set[str] = set()
        """The real text that stood in the gaps, which must not be shown."""

    def filled(self, first: Any, second: Any, real: Any) -> Any:
        """`first`, with each part that varies in `second` replaced by the part of `real` that fits it."""
        if first == second or real is None:
            return first
        if isinstance(first, dict) and isinstance(second, dict) and isinstance(real, dict):
            return self._filled_hash(first, second, real)
        if isinstance(first, list) and isinstance(second, list) and isinstance(real, list):
            if len(first) == len(second) == len(real):
                return list(map(self.filled, first, second, real))
        elif isinstance(first, str) and isinstance(second, str):
            if isinstance(real, str):
                return real if self.fits(first, second, real) else first
            # A secret that is not text arrives as Binary.
            if PLACEHOLDER.fullmatch(first):
                return real
        elif type(first) is type(second) is type(real):
            return real
        return first

    def fits(self, first: str, second: str, real: str) -> bool:
        """Whether `real` has, in order, all the text that the other two have in common."""
        if first == second:
            return first == real
        head, *middle, tail = _fixed_parts(_outline(first, second))
        at = len(head)
        end = len(real) - len(tail)
        if at > end or not real.startswith(head) or not real.endswith(tail):
            return False
        gaps = []
        for part in middle:
            found = real.find(part, at, end)
            if found < 0:
                return False
            gaps.append(real[at:found])
            at = found + len(part)
        self.secrets.update([*gaps, real[at:end]])
        return True

    def _filled_hash(self, first: dict[str, Any], second: dict[str, Any], real: dict[str, Any]) -> dict[str, Any]:
        if len(first) != len(second):
            return first
        filled = {}
        for (key, value), (other_key, other) in zip(first.items(), second.items(), strict=True):
            if key != other_key:
                free = (each for each in real if each not in first and each not in filled)
                key = next((each for each in free if self.fits(key, other_key, each)), key)
            filled[key] = self.filled(value, other, real.get(key))
        return filled


def _outline(first: str, second: str) -> _Outline:
    """It has at least one gap, since the texts differ."""
    lines, others = first.splitlines(keepends=True), second.splitlines(keepends=True)
    if len(lines) != len(others):
        return _between_common_ends(first, second)
    outline: _Outline = []
    for line, other in zip(lines, others, strict=True):
        parts = PLACEHOLDER.split(line)
        if parts == PLACEHOLDER.split(other):
            outline.append(parts[0])
            for part in parts[1:]:
                outline += [_GAP, part]
        else:
            outline += _between_common_ends(line, other)
    return outline


def _between_common_ends(first: str, second: str) -> _Outline:
    """By whole words, since two digests may start or end alike by chance."""
    words, others = _WORD_OR_MARK.findall(first), _WORD_OR_MARK.findall(second)
    head = _common_start(words, others)
    tail = _common_start(words[len(head) :][::-1], others[len(head) :][::-1])
    return ["".join(head), _GAP, "".join(reversed(tail))]


def _common_start(words: list[str], others: list[str]) -> list[str]:
    return [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], zip(words, others, strict=False))]


def _fixed_parts(outline: _Outline) -> list[str]:
    """The text before, between and after the gaps."""
    parts: list[list[str]] = [[]]
    for piece in outline:
        if piece is _GAP:
            parts.append([])
        else:
            parts[-1].append(piece)
    return ["".join(pieces) for pieces in parts]
