"""Seeded damage to bytes, text and JSON values. FUZZ_SEED and FUZZ_ROUNDS give another or a longer search."""

import os
import random
import re

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "800"))
ODD_TEXTS = ["", "\0", "a" * 5000, "é\U0001f600", '"', "\\", '\\"]', "[{", "%", "'; --", "../..", "<b>", "\n", "(", "*"]
ODD_VALUES = [None, True, 0, -1, 2**63, 1e308, -0.5, [], {}, [[]], [None], {"": {}}, [1, "a"], *ODD_TEXTS]


def chance():
    return random.Random(os.environ.get("FUZZ_SEED", "muster"))


def damaged_bytes(rng, content):
    changed = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at, other, size = rng.randint(0, len(changed)), rng.randint(0, len(changed)), rng.choice((1, 1, 2, 8, 64))
        put = rng.choice((b"", rng.randbytes(size), changed[other : other + size], b"\xff" * size, bytes(size)))
        changed[at : at + rng.choice((0, len(put), size))] = put
    return bytes(changed)


def damaged_text(rng, texts):
    """One of the texts, with a few of its words dropped, or swapped for odd ones or those of another."""
    words, others = (re.findall(r"[\w.]+|.", rng.choice(texts)) for _ in range(2))
    for _ in range(rng.randint(1, 2)):
        at = rng.randint(0, len(words))
        put = rng.choice((others, others, ODD_TEXTS, ["", "9" * 30, "1e999", "-1", "nan", "\u0663"]))
        words[at : at + rng.randint(0, 1)] = [rng.choice(put)]
    return "".join(words)


def damaged_value(rng, value):
    """A copy in which one part is dropped, doubled, wrapped or replaced."""
    if isinstance(value, dict) and value and rng.random() < 0.9:
        key = rng.choice(list(value))
        rest = {name: entry for name, entry in value.items() if name != key}
        changed = {**value, key: damaged_value(rng, value[key])}
        return rng.choice((rest, {**rest, rng.choice(ODD_TEXTS): value[key]}, *[changed] * 8))
    if isinstance(value, list) and value and rng.random() < 0.9:
        at = rng.randrange(len(value))
        put = rng.choice(([], [value[at]] * 2, *[[damaged_value(rng, value[at])]] * 8))
        return [*value[:at], *put, *value[at + 1 :]]
    return rng.choice((*ODD_VALUES, [value], {"a": value}))
