"""External, Python and Ruby facts."""

import pytest

from muster_agent.facts.gather import gather_facts
from muster_agent.facts.settings import FactSettings
from muster_proto.wire.packing import pack, unpack_facts


@pytest.fixture
def gather(tmp_path):
    def gather(files, **settings):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
            if name.endswith(".sh"):
                (tmp_path / name).chmod(0o755)
        own = (tmp_path / "first", tmp_path / "second")
        return gather_facts(FactSettings(modules=(tmp_path,), external_dirs=own, vardir=tmp_path / "var", **settings))

    return gather


def test_external_facts_come_in_each_format_however_they_were_saved(gather):
    facts = gather(
        {
            "facts.d/a.txt": b"\xef\xbb\xbfText=a=b c\r\n\r\n#comment=no\r\nnumber=42\r\n",
            "facts.d/b.json": '{"ports": [80]}'.encode("utf-16"),
            "facts.d/c.yaml": "born: 2020-01-02\nnested: {1: true}\nhuge: 99999999999999999999\non: 12:30\n",
            "facts.d/d.sh": "#!/bin/sh\necho 'url=a: b'",
            "facts.d/e.sh": """#!/bin/sh\necho '{"printed": {"a": 1}}'""",
            "facts.d/empty.json": "",
            "facts.d/old.txt.bak": "text=old",
        }
    )
    assert facts.problems == []
    expected = {"text": "a=b c", "number": "42", "ports": [80], "born": "2020-01-02", "nested": {"1": True}}
    expected |= {"huge": "9" * 20, "true": 45000, "url": "a: b", "printed": {"a": 1}}
    assert {name: facts.values[name] for name in expected} == expected
    assert "#comment" not in facts.values


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("bad.json", '{\n"a": }', "is not JSON: line 2"),
        ("bad.yaml", "a: 1\n b: [", "is not YAML: line 2"),
        ("list.yaml", "[1]", "must hold a hash"),
        ("loop.yaml", "a: &a [*a]", "inside the value that it stands for"),
        ("fails.sh", "#!/bin/sh\necho sorry >&2; exit 3", "exited with status 3: sorry"),
        ("slow.sh", "#!/bin/sh\nsleep 600", "did not finish within 2 s"),
        ("endless.sh", "#!/bin/sh\nyes a=1", "more than 4 MiB"),
        ("killed.sh", "#!/bin/sh\necho a=1; kill -9 $$", "killed by signal 9"),
        ("script", "#!/bin/sh\necho a=1", "is not executable"),
        ("prose.sh", "#!/bin/sh\necho words", "printed neither"),
        ("latin.yaml", b"a: \xe9", "is not"),
        ("nul.txt", "a=AB\0", "The fact a of"),
        ("name.json", '{"b\\u0000": 1}', "holds a NUL"),
        ("latin.txt", b"a=\xe9", "not UTF-8"),
        ("half.json", '{"a": ["\\ud800"]}', "not UTF-8"),
        ("nan.yaml", "a: [.nan]", "not finite"),
        ("deep.json", '{"a": %s}' % ("[" * 32 + "]" * 32), "nested more than 31 deep"),
    ],
)
def test_a_bad_external_fact_fails_alone(gather, name, content, cause):
    facts = gather({f"facts.d/{name}": content, "facts.d/z.txt": "good=yes"}, timeout=2 if "slow" in name else 30)
    assert any(name in problem and cause in problem for problem in facts.problems), facts.problems
    assert facts.values["good"] == "yes"
    assert "a" not in facts.values


def test_a_bad_fact_leaves_its_neighbours_and_the_value_below_it(gather):
    facts = gather({"first/n.txt": "kernel=AB\0\nrack=7\n"})
    assert (facts.values["kernel"], facts.values["rack"]) == ("Linux", "7")


def test_external_facts_rank_and_run_as_in_facter(gather):
    facts = gather(
        {
            "first/a.txt": "folder=first\nfile=a",
            "first/b.txt": "file=b",
            "second/z.txt": "folder=second\nowner=node",
            "facts.d/z.txt": "owner=module",
            "first/off": "#!/bin/sh\necho off=ran",
            "first/fails.sh": "#!/bin/sh\necho partial=kept; exit 1",
        }
    )
    names = ("folder", "file", "owner", "off", "partial")
    assert [facts.values.get(name) for name in names] == ["first", "b", "node", None, "kept"]
    assert ["fails.sh are kept" in problem for problem in facts.problems] == [True]


def test_whatever_modules_give_a_worker_takes_what_is_left(gather):
    python = """
def facts(known):
    loop, deepest = [], []
    loop.append(loop)
    for _ in range(30):
        deepest = [deepest]
    return {"py_loop": loop, "py_nan": float("nan"), "py_text": "\\udce9", "py_large": "x" * 5_000_000,
            "py_many": [0] * 250_000, "deepest": deepest}
"""
    ruby = r"""
{ rb_text: "\xe9", rb_nul: "\0", rb_nan: 0.0 / 0, rb_loop: [].tap { |a| a << a },
  latin: "\xe9".dup.force_encoding('ISO-8859-1') }
  .each { |name, value| Facter.add(name) { setcode { value } } }
"""
    facts = gather({"lib/muster/facts/a.py": python, "lib/facter/a.rb": ruby})
    named = {problem.split()[2] for problem in facts.problems}
    assert named == {*["py_loop", "py_nan", "py_text", "py_large", "py_many", "rb_text", "rb_nul", "rb_nan", "rb_loop"]}
    taken = unpack_facts(pack(facts.values))
    assert (named & taken.keys(), taken["latin"], "deepest" in taken) == (set(), "é", True)


def test_python_facts_see_the_others_and_fail_alone(gather):
    facts = gather(
        {
            "lib/muster/facts/a.py": "def facts(known):\n    print('noise')\n    return {'Role': known['kernel']}",
            "lib/muster/facts/b.py": "def facts(known):\n    return 1 / 0",
            "lib/muster/facts/c.py": "import os\nos._exit(5)",
            "lib/muster/facts/d.py": "def facts(known):\n    return {'last': [known['role']]}",
        }
    )
    assert (facts.values["role"], facts.values["last"]) == ("Linux", ["Linux"])
    assert len(facts.problems) == 2
    assert "b.py:2" in facts.problems[0]
    assert "exited with status 5" in facts.problems[1]


RUBY = """
require 'facter'
require 'puppet/type/package'
Facter.add(:confined) { confine kernel: :windows; setcode { 'windows' } }
Facter.add(:confined) { setcode { 'anywhere' } }
Facter.add(:confined) { confine kernel: %w[SunOS linux]; setcode { puts 'noise'; :linux } }
Facter.add(:command) { setcode 'echo hello | tr h j' }
Facter.add(:no_command) { setcode 'no-such-command' }
Facter.add(:chained) { setcode { { Facter.value(:command) => Facter.value('identity.uid').class.name } } }
Facter.add(:parts, type: :aggregate) do
  chunk(:a) { { 'list' => [1] } }
  chunk(:b, require: :a) { |a| { 'list' => [a['list'][0] + 1] } }
end
Facter.add(:provider) { setcode { Puppet::Type.type(:package).newpackage(name: 'x')[:provider].to_s } }
Facter.add(:kernel) { setcode { 'no weight' } }
Facter.add(:timezone) { has_weight 1; setcode { 'weighted' } }
Facter.add(:contested) { has_weight 100; setcode { 'ruby' } }
Facter.add(:from_environment) { has_weight 20_000; setcode { 'ruby' } }
"""


def test_ruby_facts_follow_facters_rules(gather, monkeypatch):
    monkeypatch.setenv("FACTER_From_Environment", "environment")
    facts = gather({"lib/facter/all.rb": RUBY, "facts.d/a.txt": "contested=external\nfrom_environment=external"})
    assert facts.problems == []
    expected = {"confined": "linux", "command": "jello", "no_command": None, "chained": {"jello": "Integer"}}
    expected |= {"parts": {"list": [1, 2]}, "provider": "apt", "kernel": "Linux", "timezone": "weighted"}
    expected |= {"contested": "external", "from_environment": "environment"}
    assert {name: facts.values.get(name) for name in expected} == expected


def test_a_ruby_fact_that_raises_hangs_or_dies_fails_alone(gather):
    code = """Facter.add(:before) { setcode { 1 } }
      Facter.add(:raises) { setcode { raise 'sorry' } }
      Facter.add(:outer) { setcode { [Facter.value(:hangs)] } }
      Facter.add(:hangs) { setcode { sleep } }
      Facter.add(:dies) { setcode { exit!(9) } }
      Facter.add(:after) { setcode { Facter.value(:before) + 1 } }"""
    facts = gather({"lib/facter/a.rb": code, "lib/facter/b.rb": "def ("}, timeout=3)
    assert [facts.values.get(name) for name in ("before", "raises", "outer", "dies", "after")] == [
        1,
        None,
        [None],
        None,
        2,
    ]
    for cause in ("b.rb", "a.rb:2: sorry", "hangs is left out: it gave no answer within 3 s", "status 9"):
        assert sum(cause in problem for problem in facts.problems) == 1, facts.problems


def test_a_fact_that_needs_more_of_puppet_gets_the_library(gather):
    facts = gather({"lib/facter/a.rb": "Facter.add(:found) { setcode { Puppet::Util.which('sh') } }"})
    assert facts.values["found"].endswith("/sh")


def test_no_fact_can_rename_the_agent_and_legacy_facts_can_be_left_out(gather):
    facts = gather({"facts.d/a.txt": "clientcert=other\nfqdn=mine"}, certname="web1", legacy=False, overrides={"a": 1})
    assert [facts.values.get(name) for name in ("clientcert", "osfamily", "fqdn", "a")] == ["web1", None, "mine", 1]
