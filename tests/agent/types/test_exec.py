import os
import signal
from datetime import datetime

import pytest

from muster_agent.machine.system import System
from muster_agent.resource import Resource
from muster_agent.types.schedule import timetable


@pytest.mark.parametrize(
    ("guards", "runs"),
    [
        ("creates => '@'", False),
        ("creates => '@/none'", True),
        ("onlyif => ['true', 'false']", False),
        ("unless => ['false', 'true']", False),
        ("onlyif => [['test', 'a b', '=', 'a b']], unless => 'false'", True),
        ("refreshonly => true", False),
    ],
)
def test_a_command_runs_only_if_every_guard_agrees(site, guards, runs):
    assert site.apply(f"exec {{ 'true': {guards} }}").status == ("changed" if runs else "unchanged")


def test_a_list_of_arguments_never_meets_a_shell(site):
    site.apply("exec { 'x': command => ['touch', '$HOME; *'] }")
    assert site.names() == ["$HOME; *"]


def test_tries_go_on_until_the_status_is_a_wanted_one(site):
    assert site.apply("exec { 'echo x >> log; exit $(wc -l < log)': tries => 5, returns => [3] }").status == "changed"
    assert len(site.log()) == 3


def test_a_failure_shows_the_output_and_the_status(site):
    report = site.apply("exec { 'echo $WHY >&2; exit 3': environment => 'WHY=because' }")
    assert report.logs[0].message == "because"
    assert "exited with 3" in report.error


def test_a_timeout_stops_the_command(site):
    assert "stopped after 0.2 seconds" in site.apply("exec { 'sleep 200': timeout => 0.2 }").error


def test_a_daemon_that_keeps_the_output_open_does_not_hold_up_the_run():
    os.kill(int(System().run(["sh", "-c", "sleep 200 & echo $!"], timeout=100).stdout), signal.SIGTERM)


def test_large_input_and_output_do_not_deadlock():
    assert System().run(["cat"], input="x" * 3_000_000).stdout == "x" * 3_000_000


@pytest.mark.parametrize(
    ("parameters", "now", "due"),
    [
        ({"range": "2 - 4"}, "2024-01-01 03:00", True),
        ({"range": "2 - 4"}, "2024-01-01 04:01", False),
        ({"range": "22:00 - 2", "weekday": "Sun"}, "2024-01-01 01:00", True),
        ({"range": "22:00 - 2", "weekday": "Mon"}, "2024-01-01 01:00", False),
        ({"period": "daily"}, "2024-01-01 01:00", False),
        ({"period": "daily", "periodmatch": "number"}, "2024-01-01 01:00", True),
        ({"period": "daily", "repeat": 12}, "2024-01-01 01:00", True),
    ],
)
def test_a_schedule_is_due_by_range_weekday_and_period(parameters, now, due):
    checked = datetime.fromisoformat("2023-12-31 23:00").timestamp()
    assert timetable(Resource("schedule", "s", parameters)).is_due(checked, datetime.fromisoformat(now)) == due


def test_a_relative_command_is_found_through_the_path_and_run_in_cwd(site):
    site.files({"src/configure": "#!/bin/sh\necho ran >../log\n"})
    (site.root / "src/configure").chmod(0o755)
    site.apply("exec { './configure': cwd => '@/src', path => ['@/src', '/bin'] }")
    assert site.log() == ["ran"]
