import re
import subprocess
import sys
from pathlib import Path

import pytest

import muster
from tests.support.repos import write_files

GUIDE = Path(__file__).parents[3] / "docs/python-api.md"


def test_the_guides_examples_run(tmp_path, monkeypatch):
    """A block that follows a line of one file name is saved as that file, and the other Python blocks are run."""
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"(?ms)(?:^`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```", GUIDE.read_text())
    write_files(tmp_path, {name: text for name, _, text in blocks if name})
    examples = [text for name, language, text in blocks if language == "python" and not name]
    assert len(examples) >= 4
    namespace = {}
    for example in examples:
        exec(example, namespace)


def test_every_public_name_loads_and_is_in_the_guide():
    assert [name for name in muster.__all__ if not getattr(muster, name) or f"`{name}" not in GUIDE.read_text()] == []


def test_importing_the_package_loads_nothing_else():
    code = "import muster, sys; print([name for name in sys.modules if name.startswith('muster')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['muster']\n"


def test_a_compiler_sees_changed_files_after_a_reload(tmp_path):
    with muster.Compiler(write_files(tmp_path, {"manifests/site.pp": "notify { 'old': }"})) as compiler:
        assert "Notify[old]" in compiler.compile()
        write_files(tmp_path, {"manifests/site.pp": "notify { 'new': }"})
        assert "Notify[old]" in compiler.compile()
        compiler.reload()
        assert "Notify[new]" in compiler.compile()


def test_parameters_come_back_as_values():
    site = "file { '/a': content => Sensitive('s'), owner => Deferred('f', [1]) } @@notify { 'x': }"
    catalog = muster.compile_string(site)
    assert catalog["file[/a]"].parameters == {"content": muster.Sensitive("s"), "owner": muster.Deferred("f", [1])}
    assert [each.ref for each in catalog.exports] == ["Notify[x]"]


def test_a_function_cannot_change_the_values_of_the_compile():
    with muster.Compiler(functions={"spoil": lambda items: items.clear()}) as compiler:
        assert compiler.evaluate("$a = [1] spoil($a) $a") == [1]


def test_a_replaced_backend_is_used(tmp_path):
    write_files(tmp_path, {"hiera.yaml": "version: 5", "data/common.yaml": "k: file"})
    with muster.Compiler(tmp_path, functions={"yaml_data": lambda options, context: {"k": "python"}}) as compiler:
        assert compiler.lookup("k") == "python"


def test_only_a_function_that_is_declared_pure_leaves_the_catalog_cacheable():
    functions = {"impure": lambda: 1, "pure": muster.function(pure=True)(lambda: 1)}
    assert muster.compile_string("pure()", functions=functions).uncacheable == ()
    assert "impure" in muster.compile_string("impure()", functions=functions).uncacheable[0]


@pytest.mark.parametrize(
    ("body", "call", "message"),
    [
        (lambda: 1 / 0, "f()", "f raised ZeroDivisionError"),
        (lambda: sys.exit(3), "f()", "f raised SystemExit"),
        (lambda: {1}, "f()", "no value for a Python set"),
        (lambda: 2**64, "f()", "64 bits"),
        (lambda: 1, "f(1)", "too many positional arguments"),
        (lambda: 1, "f() || { }", "takes no block"),
        (lambda *, block: 1, "f()", "needs a block"),
        (lambda *, block: block(1, 2), "f() |$x| { }", "gives its block 2 arguments"),
        (muster.function("String")(lambda text: 1), "f(1)", "argument 1 expects a String"),
        (muster.function(returns="String")(lambda: 1), "f()", "the result expects a String"),
    ],
)
def test_a_faulty_call_is_an_error_at_the_call(body, call, message):
    with pytest.raises(muster.PuppetError, match=f"<string>:1:.*{message}"):
        muster.compile_string(call, functions={"f": body})


def test_an_error_in_a_modules_function_names_its_line(tmp_path):
    files = {"modules/m/lib/muster/functions/f.py": "def f():\n    return {}['a']", "manifests/site.pp": "m::f()"}
    with pytest.raises(muster.PuppetError, match=r"(?s)f\.py:2:1: m::f raised KeyError.*site\.pp:1"):
        muster.compile_repo(write_files(tmp_path, files))
