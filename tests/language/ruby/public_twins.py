"""Each twin agrees with the file that it stands in for. stdlib is not in the project, so pytest runs this only by name:

MUSTER_TEST_MODULES=/usr/share/puppet/modules pytest tests/language/ruby/public_twins.py
"""

import hashlib
import os
import random
from pathlib import Path

import pytest

from muster_language.code.node import Node
from muster_language.errors import PuppetError
from muster_language.ruby.twins import TWINS

SCALARS = ["undef", "''", "a", "b", "'A'", "'é'", "0", "-1", "2.5", "true", "false"]
RARE = ["default", "/a/", "File['/a']", "Sensitive(a)", "{1 => 2}"]


def value(chance, depth=2, shapes="slh"):
    shape = chance.choice(shapes) if depth else "s"
    if shape == "s":
        return chance.choice(RARE if chance.random() < 0.03 else SCALARS)
    items = [value(chance, depth - 1, "sslhh") for _ in range(chance.randrange(5))]
    if shape == "l":
        return f"[{', '.join(items)}]"
    return "{" + ", ".join(f"{key} => {item}" for key, item in zip(chance.sample("abcd", 4), items, strict=False)) + "}"


def outcome(environment, facts):
    try:
        return repr(environment.compile(Node("a", facts)).catalog["resources"][-1])
    except PuppetError as error:
        return error.message


@pytest.mark.parametrize(("name", "digest"), TWINS)
def test_a_twin_agrees_with_its_file(site, name, digest):
    library = Path(os.environ["MUSTER_TEST_MODULES"], "stdlib/lib/puppet")
    (path,) = (each for each in library.rglob(f"{name}.rb") if hashlib.sha256(each.read_bytes()).hexdigest() == digest)
    chance, first, rest = (
        random.Random(0),
        "lls" if name == "fqdn_rotate" else "hhhsl",
        "hs" if "merge" in name else "s",
    )
    calls = [
        f"{name}({', '.join([value(chance, 3, first), *(value(chance, 3, rest) for _ in range(chance.randrange(3)))])})"
        for _ in range(2000)
    ]
    code = "\n".join(f"if $n == {n} {{ notify {{ v: message => [{call}] }} }}" for n, call in enumerate(calls))
    environments = []
    for ending in ("", "# Another digest.\n"):
        site.files[f"modules/m/lib/puppet/{path.relative_to(library)}"] = path.read_text() + ending
        environments.append(site.environment(code))
    for n, call in enumerate(calls):
        native, in_ruby = (outcome(each, {"n": n, "fqdn": f"node{n}.example.com"}) for each in environments)
        assert native == in_ruby, call
