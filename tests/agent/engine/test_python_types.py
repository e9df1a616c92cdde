import json
from pathlib import Path

import pytest

from muster_language.errors import PuppetError
from tests.support.applying import causes, statuses

EXAMPLE = Path(__file__).parents[3] / "examples/custom-type/modules/kv/lib/muster/types/json_setting.py"
PARCEL = """
import os
from muster import Change, ResourceError, ResourceType

class Parcel(ResourceType):
    parameters = ("ensure", "secret")
    resolves_deferred = frozenset({"secret"})

    def parse(self, resource):
        return resource

    def observe(self, spec):
        return os.path.exists(f"ROOT/{spec.title}.in")

    def plan(self, spec, there):
        if spec.text("ensure") == "absent":
            yield Change("ensure", "present", "absent", lambda: os.unlink(f"ROOT/{spec.title}.in"))
        elif not there:
            yield Change("ensure", "absent", "present", lambda: self.install([spec]), batch="all", item=spec)

    def perform_together(self, changes):
        self.install([change.item for change in changes])

    def install(self, specs):
        with open("ROOT/log", "a") as log:
            print("+".join(spec.title for spec in specs), file=log)
        for spec in specs:
            if spec.title == "broken":
                raise ResourceError("no such parcel")
            text = self.context.call("upcase", self.context.resolve(spec.parameters.get("secret", "")))
            self.system.write(f"ROOT/{spec.title}.in", text)

    def instances(self):
        return [self.resource("parcel", name[:-3]) for name in os.listdir("ROOT") if name.endswith(".in")]
"""


@pytest.fixture
def parcels(site):
    site.module({"m/lib/muster/types/parcel.py": PARCEL.replace("ROOT", str(site.root))})
    return site


def test_the_example_type_converges_and_repairs_drift(site):
    site.module({"kv/lib/muster/types/json_setting.py": EXAMPLE.read_text()})
    code = "json_setting { 'dns': path => '@/d.json', value => ['a'] }"
    assert [site.apply(code).status for _ in range(2)] == ["changed", "unchanged"]
    site.files({"d.json": '{"dns": 1, "other": 2}'})
    assert causes(site.apply(code)) == ["drift"]
    assert json.loads(site.text("d.json")) == {"dns": ["a"], "other": 2}


def test_the_compiler_knows_a_python_types_parameters(parcels):
    with pytest.raises(PuppetError, match="colour"):
        parcels.compile("parcel { 'a': colour => 'red' }")


@pytest.mark.parametrize("text", ["class (", "", "class A:\n  parameters = make()"])
def test_a_file_that_declares_no_type_is_named(site, text):
    site.module({"m/lib/muster/types/parcel.py": text})
    with pytest.raises(PuppetError, match=r"parcel\.py:\d"):
        site.compile("parcel { 'a': }")


def test_a_bug_in_a_type_fails_its_resource_and_gives_the_line(site):
    site.module({"m/lib/muster/types/parcel.py": PARCEL.replace('os.path.exists(f"ROOT', '1 / 0 + len(f"')})
    report = site.apply("parcel { 'a': } notify { 'b': }")
    assert statuses(report) == {"Parcel[a]": "failed", "Notify[b]": "changed"}
    assert "parcel.py:13" in report.error


def test_neighbours_are_batched_across_classes_but_never_out_of_order(parcels):
    report = parcels.apply("""
        class one { parcel { ['a', 'b']: } } class two { parcel { 'c': } } include one, two
        exec { 'echo between >> log': require => Parcel['a'] }
        parcel { ['d', 'e']: } parcel { 'quiet': noop => true } parcel { 'f': require => Parcel['e'] }""")
    assert parcels.log() == ["a+b+c", "between", "d+e", "f"]
    assert report.counts["changed"] == 7


def test_a_batch_leaves_out_what_depends_on_a_failure(parcels):
    parcels.apply("class c { parcel { 'b': } } exec { 'false': } parcel { 'a': } include c Exec['false'] -> Class['c']")
    assert parcels.log() == ["a"]


def test_a_failed_batch_blames_only_the_culprit(parcels):
    report = parcels.apply("parcel { ['a', 'broken', 'c']: }")
    assert list(statuses(report).values()) == ["changed", "failed", "changed"]


def test_a_type_resolves_a_deferred_only_when_it_chooses(parcels):
    parcels.apply("parcel { 'a': secret => Deferred('join', [['x', 'y']]) }")
    assert parcels.text("a.in") == "XY"
    assert parcels.apply("parcel { 'a': secret => Deferred('fail', ['not needed']) }").status == "unchanged"


def test_purging_removes_what_is_not_declared_and_notifies(parcels):
    parcels.files({"kept.in": "", "stray.in": ""})
    code = "parcel { 'kept': } resources { 'parcel': purge => true } ~> exec { 'touch told': refreshonly => true }"
    parcels.apply(code)
    assert parcels.names() == ["kept.in", "told"]
