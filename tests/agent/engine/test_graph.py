import pytest

from muster_model.report import Log
from tests.support.applying import statuses

SAY = 'define say($only = false) { exec { "echo ${title} >> log": refreshonly => $only } }\n'


def test_resources_go_in_manifest_order_unless_related(site):
    site.apply(SAY + "say { 'a': require => Say['c'] } say { 'b': } say { 'c': } say { 'd': before => Say['c'] }")
    assert site.log() == ["b", "d", "c", "a"]


def test_a_stage_goes_before_main(site):
    site.apply(
        SAY + "say { 'main': } stage { 'pre': before => Stage['main'] } class e { say { 'early': } }"
        "class { 'e': stage => 'pre' }"
    )
    assert site.log() == ["early", "main"]


def test_a_file_waits_for_its_folder_and_is_found_by_path_or_alias(site):
    report = site.apply("""
        exec { 'cat d/f >> log': require => [File['@/d/f/'], File['nickname']] }
        file { 'f': path => '@/d/f', content => 'there', alias => 'nickname' }
        file { '@/d': ensure => directory }""")
    assert (report.exit_code, site.log()) == (2, ["there"])


def test_many_changes_in_a_class_refresh_another_class_once(site):
    code = (
        SAY
        + """
        class config { file { ['@/a', '@/b']: content => 'x' } }
        class daemon { say { 'restart': only => true } }
        include daemon, config
        Class['config'] ~> Class['daemon']"""
    )
    assert site.apply(code).counts["refreshed"] == 1
    assert site.apply(code).status == "unchanged"
    assert site.log() == ["restart"]


def test_a_failure_skips_its_dependents_alone(site):
    report = site.apply("exec { 'false': } -> exec { 'true 1': } -> exec { 'true 2': } exec { 'true 3': }")
    assert list(statuses(report).values()) == ["failed", "skipped", "skipped", "changed"]
    assert "Exec[false]" in report.resources[2].message
    assert report.exit_code == 6


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (
            "notify { 'a': require => Notify['b'] }\nnotify { 'b': require => Notify['a'] }",
            "a] -> Notify[b] -> Notify[a]",
        ),
        ("notify { 'a': require => Notify['a'] }", "dependency cycle"),
        ("file { 'relative': }", "absolute path"),
        ("file { '@/a': mode => 644 }", "quoted string"),
        ("file { '@/a': } file { '@/./a': }", "the same resource"),
        ("notify { 'a': schedule => 'nightly' }", "no schedule nightly"),
        ("notify { 'a': loglevel => 'loud' }", "loglevel"),
        ("file { '@/a': backup => 'vault' }", "filebucket vault"),
    ],
)
def test_a_wrong_catalog_names_its_place_and_changes_nothing(site, code, words):
    report = site.apply("file { '@/earlier': ensure => file } " + code)
    assert words in report.error
    assert "site.pp:1" in report.error
    assert (report.exit_code, site.names()) == (1, [])


def test_noop_reports_changes_and_refreshes_and_makes_none(site):
    site.files({"f": "one\ntwo\n"})
    report = site.apply(SAY + "file { '@/f': content => \"one\\n2\\n\" } ~> say { 'x': only => true }", noop=True)
    assert list(statuses(report).values()) == ["pending", "pending"]
    assert report.resources[0].events[0].diff == "@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
    assert (report.exit_code, site.names(), site.text("f")) == (0, ["f"], "one\ntwo\n")


def test_the_noop_metaparameter_wins_both_ways(site):
    site.apply("file { '@/a': ensure => file, noop => true }")
    site.apply("file { '@/b': ensure => file, noop => false }", noop=True)
    assert site.names() == ["b"]


def test_tags_select_and_skipped_tags_win(site):
    code = SAY + "say { 'a': tag => 'x' } say { 'b': tag => ['x', 'y'] } say { 'c': }"
    site.apply(code, tags=("X",), skip_tags=("y",))
    assert site.log() == ["a"]


def test_a_daily_schedule_gives_one_turn_a_day(site):
    code = SAY + "say { 'daily': schedule => 'daily' } say { 'never': schedule => 'never' }"
    site.apply(code, noop=True)
    site.apply(code)
    site.apply(code)
    assert site.log() == ["daily"]
    site.apply(code, ignore_schedules=True)
    assert site.log() == ["daily", "daily", "never"]


def test_loglevel_sets_the_level_of_a_change(site):
    assert site.apply("notify { 'look': loglevel => warning }").logs == [
        Log(level="warning", source="Notify[look]", message="look")
    ]


def test_a_freeze_holds_back_even_what_opts_out_of_noop(site):
    report = site.apply("file { '@/a': ensure => file, noop => false }", noop=True, frozen=True)
    assert (report.counts["pending"], site.names()) == (1, [])
