import json
import os

import pytest

from muster_agent.engine import lock
from muster_agent.engine.run import apply_catalog
from muster_agent.errors import RunRefusedError
from tests.support.applying import causes, statuses

FILE = "file { '@/f': content => '%s' }"


def test_drift_is_told_from_intended_change(site):
    assert causes(site.apply(FILE % "a")) == ["intended"]
    site.files({"f": "damaged"})
    assert causes(site.apply(FILE % "a")) == ["drift"]
    assert causes(site.apply(FILE % "b")) == ["intended"]


def test_a_change_stays_intended_until_it_is_made(site):
    site.apply(FILE % "a")
    assert [causes(site.apply(FILE % "b", noop=noop)) for noop in (True, True, False)] == [["intended"]] * 3


def test_a_preview_of_other_code_does_not_hide_drift(site):
    site.apply(FILE % "a")
    site.apply("file { '@/f': ensure => file }", noop=True)
    site.files({"f": "damaged"})
    assert causes(site.apply(FILE % "a")) == ["drift"]


def test_new_content_at_a_source_is_intended_and_a_stray_file_is_drift(site):
    code = "file { '@/d': source => 'puppet:///modules/m/d', recurse => true, purge => true }"
    site.module({"m/files/d/a": "1", "m/files/d/b": "1"})
    site.apply(code)
    site.module({"m/files/d/a": "2"})
    site.files({"d/b": "damaged", "d/stray": ""})
    assert causes(site.apply(code)) == ["intended", "drift", "drift"]


def test_what_drifts_in_every_run_is_flapping_until_it_rests(site):
    site.apply(FILE % "a")
    seen = []
    for damage in (True, True, True, False, True):
        site.files({"f": "damaged"} if damage else {})
        seen += causes(site.apply(FILE % "a"))
    assert seen == ["drift", "drift", "flapping", "drift"]


def test_an_exec_with_no_guard_is_named_as_flapping(site):
    site.apply("exec { 'true': }")
    report = site.apply("exec { 'true': }").to_json()
    assert (report["flapping"], report["counts"]["drift"]) == (["Exec[true]"], 0)


def test_state_of_the_first_version_opens(site):
    site.vardir.mkdir()
    state = {"version": 1, "key": "00" * 16, "resources": {"Notify[x]": ["", 0, 2**40]}}
    (site.vardir / "state.json").write_text(json.dumps(state))
    assert statuses(site.apply("notify { 'x': schedule => daily }")) == {"Notify[x]": "skipped"}


def test_damaged_state_is_replaced_and_newer_state_is_refused(site):
    site.vardir.mkdir()
    (site.vardir / "state.json").write_text("{half")
    assert "damaged" in site.apply(FILE % "a").logs[0].message
    assert site.apply(FILE % "a").logs == []
    (site.vardir / "state.json").write_text('{"version": 2}')
    with pytest.raises(RunRefusedError, match="later release"):
        site.apply(FILE % "b")
    assert site.text("f") == "a"


def test_only_one_run_goes_at_a_time(site):
    with lock.run_lock(str(site.vardir)), pytest.raises(RunRefusedError, match="another run"):
        site.apply(FILE % "a", wait_for_lock=0.2)
    assert site.apply(FILE % "a").status == "changed"


def test_disabled_runs_are_refused_with_the_reason(site):
    lock.disable(site.vardir, "moving the database")
    with pytest.raises(RunRefusedError, match="moving the database"):
        site.apply(FILE % "a")
    lock.enable(site.vardir)
    assert site.apply(FILE % "a").status == "changed"


def test_the_deadline_stops_a_command_and_the_rest_of_the_run(site):
    report = site.apply("exec { 'sleep 200': timeout => 0 } " + FILE % "a", deadline_seconds=0.5)
    assert "deadline" in report.error
    assert (report.exit_code, site.names()) == (4, [])


def test_a_malformed_catalog_is_refused(site):
    assert "malformed" in apply_catalog({"resources": [{"title": "x"}]}, site.settings, {}).error


def test_a_type_that_nothing_provides_fails_alone(site):
    catalog = {"resources": [{"type": "Gadget", "title": "g"}, {"type": "Notify", "title": "n"}]}
    assert statuses(apply_catalog(catalog, site.settings, {})) == {"Gadget[g]": "failed", "Notify[n]": "changed"}


def test_a_report_is_json_whatever_bytes_names_and_output_hold(site):
    (site.root / os.fsdecode(b"bad\xff")).touch()
    report = site.apply(r"""file { '@': recurse => true, purge => true } exec { 'printf "\377\0"; false': }""")
    text = json.dumps(report.to_json(), ensure_ascii=False).encode()
    assert b"bad" in text
    assert b"\\u0000" not in text


@pytest.mark.parametrize(
    "code",
    [
        "file { '@/f': content => Sensitive('hunter2-new') }",
        "file { '@/f': content => Sensitive('hunter2-new'), validate_cmd => 'cat %; false' }",
        "exec { 'x': command => Sensitive('echo hunter2-new; false') }",
        "exec { 'echo $P; false': environment => [Sensitive('P=hunter2-new')] }",
        "notify { 'x': message => Sensitive('hunter2-new') }",
        "file { '@/f': content => Deferred('unwrap', [Sensitive('hunter2-new')]) }",
    ],
)
def test_sensitive_values_reach_no_report_or_state(site, code):
    site.files({"f": "hunter2-old"})
    report = site.apply(code)
    assert report.resources
    assert "hunter2" not in json.dumps(report.to_json()) + "".join(p.read_text() for p in site.vardir.iterdir())


def test_content_that_holds_decrypted_text_shows_no_diff(site):
    site.files({"f": "password=hunter2-old"})
    report = apply_catalog(
        site.compile(FILE % "password=hunter2-new").catalog, site.settings, {}, secrets=["hunter2-new"]
    )
    assert report.resources[0].events[0].redacted
    assert "hunter2" not in json.dumps(report.to_json())


def test_decrypted_text_in_a_title_is_hidden(site):
    report = apply_catalog(site.compile("exec { 'false hunter2': }").catalog, site.settings, {}, secrets=["hunter2"])
    assert report.to_json()["resources"][0]["ref"] == "Exec[false [redacted]]"
    assert "hunter2" not in json.dumps(report.to_json())


@pytest.mark.parametrize("noop", [False, True])
def test_a_hand_edit_is_shown_when_the_catalog_changes_the_same_file(site, noop):
    site.apply(FILE % "a")
    assert [outcome.edited for outcome in site.apply(FILE % "b").resources] == [False]
    site.files({"f": "by hand"})
    report = site.apply(FILE % "c", noop=noop)
    assert [(outcome.cause, outcome.edited) for outcome in report.resources] == [("intended", True)]
    assert report.to_json()["counts"]["drift"] == 1


def test_content_that_was_not_managed_is_no_hand_edit(site):
    site.apply(FILE % "a")
    site.apply("file { '@/f': ensure => file }")
    site.files({"f": "the program's own"})
    assert [outcome.edited for outcome in site.apply(FILE % "b").resources] == [False]
