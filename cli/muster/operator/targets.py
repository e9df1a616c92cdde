"""Turns the command line's words for some nodes into one target."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from muster.errors import CommandError
from muster_model.text import saved_text

_NAME = re.compile(r"[\w.*?-]+", re.ASCII)


def read_target(words: Sequence[str]) -> str:
    """Several words are alternatives. `@FILE` is a file of names, and `@-` is standard input."""
    parts = [_names_in(word[1:]) if word.startswith("@") else word for word in words]
    if any(part in ("and", "or", "not", "in", "=", "!=", "~") for part in parts) and len(parts) > 1:
        raise CommandError("Put the whole query in quotes, so that the shell passes it as one argument")
    if not all(part.strip() for part in parts):
        raise CommandError("The target is empty. For every node, write '*'.")
    return ", ".join(parts) or "*"


def _names_in(path: str) -> str:
    try:
        content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        text = saved_text(content)
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise CommandError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    names = []
    for number, line in enumerate(text.splitlines(), 1):
        for word in re.findall(r"[^\s,;\"']+", line.partition("#")[0]):
            if not _NAME.fullmatch(word):
                raise CommandError(f"{path}:{number}: {word[:80]!r} is not a node's name")
            names.append(word if "*" in word or "?" in word else f'"{word}"')
    if not names:
        raise CommandError(f"{path} names no node")
    return ", ".join(dict.fromkeys(names))
