"""Feeds damaged manifests and templates to the parser, and stops at anything but a tree or a clean error.

nice -n 19 python scripts/fuzz_parser.py --seconds 600 FOLDER...
"""

import argparse
import random
import re
import sys
import time
from pathlib import Path

from muster_language.errors import PuppetError
from muster_language.syntax.decode import decode_source
from muster_language.syntax.parser import parse_manifest, parse_template

PIECES = rb"""$a $::a::b $1 $ a a-b :: A A::B 0 09 0x 1.5e 'a' ' " "${ ${ \ \u{ \ud800 / /* */ # @( @(E) @("E":pp/) |-E
    E ( ) [ ] { } , ; : ? . | <| |> <<| |>> => +> = += + - * ! @ @@ -> >> <% <%= <%- <%# <%% %> -%> if elsif else
    unless case class define node function type inherits default undef true and in private include""".split()
ODD_BYTES = [b"\n", b"\r\n", b" ", b"\0", b"\xff", b"\xef\xbb\xbf", "\u00a0".encode(), "\u0663".encode()]
SLOWEST_SECONDS = 2.0


def damage(generator: random.Random, content: bytes) -> bytes:
    parts = re.findall(rb"\s+|[\w$:]+|.", content, re.DOTALL)
    for _ in range(generator.choice([1, 1, 2, 4, 16])):
        at = generator.randrange(len(parts) + 1)
        to = at + generator.choice([0, 0, 1, 1, 5, len(parts)])
        new = generator.choices(PIECES + ODD_BYTES, k=generator.choice([0, 1, 1, 3, 8]))
        if generator.random() < 0.2:
            new = parts[generator.randrange(at + 1) :][:12]
        parts[at:to] = new * (3000 if generator.random() < 0.005 else 1)
    return b"".join(parts)


def parses(name: str, content: bytes) -> bool:
    try:
        (parse_template if name.endswith(".epp") else parse_manifest)(decode_source(name, content))
    except PuppetError as error:
        if not str(error).startswith(f"{name}:"):
            raise
        return False
    return True


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("folders", nargs="+", type=Path, help="where to find .pp and .epp files to damage")
    options.add_argument("--seconds", type=float, default=600)
    options.add_argument("--seed", type=int, default=0)
    arguments = options.parse_args()
    paths = sorted(path for folder in arguments.folders for path in folder.rglob("*") if path.suffix in (".pp", ".epp"))
    samples = [(path.name, re.sub(rb"(?m)^#.*\n", b"", path.read_bytes())[:3000]) for path in paths]
    if not samples:
        sys.exit("These folders hold no .pp or .epp file")
    generator = random.Random(arguments.seed)
    deadline = time.monotonic() + arguments.seconds
    tried = accepted = 0
    while time.monotonic() < deadline:
        name, content = generator.choice(samples)
        content = damage(generator, content if generator.random() < 0.7 else b"")
        started = time.process_time()
        try:
            accepted += parses(name, content)
            if time.process_time() - started > SLOWEST_SECONDS:
                raise TimeoutError(f"{len(content)} bytes took more than {SLOWEST_SECONDS} s")
        except Exception:
            print(f"Input {tried}, as {name}: {content!r}", file=sys.stderr)
            raise
        tried += 1
    print(f"{tried} inputs: {accepted} parsed, and {tried - accepted} were refused cleanly")


if __name__ == "__main__":
    main()
