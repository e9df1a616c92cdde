"""Built-ins that hash text, and `fqdn_rand`, which draws a number from a hash."""

import hashlib
import math
from random import Random

from muster_language.errors import PuppetError
from muster_language.evaluator.scope import Scope
from muster_language.functions.builtin import builtin
from muster_language.functions.collections import join
from muster_language.functions.legacy import legacy_arguments, required_text
from muster_language.values import MISSING, Value
from muster_language.values.ruby_numbers import leading_integer


def _hash(algorithm: str, value: Value) -> str:
    content = required_text(legacy_arguments([value], algorithm)[0], algorithm).encode(errors="surrogateescape")
    return hashlib.new(algorithm, content, usedforsecurity=False).hexdigest()


@builtin("md5", "Any")
def md5(value: Value) -> str:
    return _hash("md5", value)


@builtin("sha1", "Any")
def sha1(value: Value) -> str:
    return _hash("sha1", value)


@builtin("sha256", "Any")
@builtin("digest", "Any")
def sha256(value: Value) -> str:
    return _hash("sha256", value)


@builtin("fqdn_rand", "Variant[Numeric, String]", "Any*", scope=True)
def fqdn_rand(scope: Scope, bound: float | str, seed: Value = None, downcase: Value = False, *_: Value) -> int:
    if isinstance(bound, str):
        limit = leading_integer(bound)
    elif math.isfinite(bound):
        limit = int(bound)
    else:
        limit = 0
    if limit < 1:
        raise PuppetError("fqdn_rand() needs a maximum of at least 1")
    fqdn = scope.compilation.inputs.fact(("networking", "fqdn"))
    if fqdn is MISSING:
        fqdn = None
    if downcase is not False:
        fqdn = required_text(fqdn, "fqdn_rand").lower()
    material = join([fqdn, limit, *legacy_arguments([seed], "fqdn_rand")], ":")
    return seeded_number(material, limit)


def seeded_number(material: str, limit: int) -> int:
    """The number below `limit` that Ruby draws first when it is seeded with the MD5 of a text."""
    return _draw(Random(int(md5(material), 16)), limit - 1)


def _draw(generator: Random, highest: int) -> int:
    """Ruby's way to a number up to `highest`: masked 32-bit words, high first, again from the start on overshooting."""
    mask = (1 << highest.bit_length()) - 1
    while True:
        drawn = 0
        for word in reversed(range((highest.bit_length() + 31) // 32)):
            drawn = (drawn | generator.getrandbits(32) << 32 * word) & mask
            if drawn > highest:
                break
        else:
            return drawn
