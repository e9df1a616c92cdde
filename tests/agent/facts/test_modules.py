"""External, Python and Ruby facts."""

import pytest

from muster_agent.facts.gather import gather_facts
from muster_agent.facts.settings import FactSettings


@pytest.fixture
def gather(tmp_path):
    def gather(files, **settings):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return gather_facts(FactSettings(modules=(tmp_path,), external_dirs=(), vardir=tmp_path / "var", **settings))

    return gather


def test_external_facts_come_in_each_format_however_they_were_saved(gather):
    facts = gather(
        {
            "facts.d/a.txt": b"\xef\xbb\xbfText=a=b c\r\n\r\n#comment=no\r\nnumber=42\r\n",
            "facts.d/b.json": '{"ports": [80]}'.encode("utf-16"),
            "facts.d/c.yaml": "born: 2020-01-02\nnested: {1: true}\nhuge: 99999999999999999999\nodd: .nan\n",
            "facts.d/d.sh": "#!/bin/sh\necho 'url=a: b'",
            "facts.d/e.sh": """#!/bin/sh\necho '{"printed": {"a": 1}}'""",
            "facts.d/empty.json": "",
            "facts.d/old.txt.bak": "text=old",
        }
    )
    assert facts.problems == []
    expected = {"text": "a=b c", "number": "42", "ports": [80], "born": "2020-01-02", "nested": {"1": True}}
    expected |= {"huge": "9" * 20, "odd": "nan", "url": "a: b", "printed": {"a": 1}}
    assert {name: facts.values[name] for name in expected} == expected
    assert "#comment" not in facts.values


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("bad.json", '{\n"a": }', "is not JSON: line 2"),
        ("bad.yaml", "a: 1\n b: [", "is not YAML: line 2"),
        ("list.yaml", "[1]", "must hold a hash"),
        ("loop.yaml", "a: &a [*a]", "inside the value that it stands for"),
        ("fails.sh", "#!/bin/sh\necho a=1; echo sorry >&2; exit 3", "exited with status 3: sorry"),
        ("slow.sh", "#!/bin/sh\nsleep 600", "did not finish within 2 s"),
        ("endless.sh", "#!/bin/sh\nyes a=1", "more than 4 MiB"),
        ("README", "words", "is not executable"),
    ],
)
def test_a_bad_external_fact_fails_alone(gather, name, content, cause):
    facts = gather({f"facts.d/{name}": content, "facts.d/z.txt": "good=yes"}, timeout=2 if "slow" in name else 30)
    assert any(name in problem and cause in problem for problem in facts.problems), facts.problems
    assert facts.values["good"] == "yes"
    assert "a" not in facts.values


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
