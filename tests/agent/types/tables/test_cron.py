import pytest

from tests.support.machine import failures


@pytest.fixture(autouse=True)
def crontab(machine):
    machine.stand_in(
        "crontab",
        """[ $1 = -u ] && user=$2 && shift 2
        if [ $1 = - ]; then cat >table$user; elif ! cat table$user 2>&-; then echo no crontab >&2; exit 1; fi""",
    )


def test_jobs_are_written_under_puppets_marker(machine):
    machine.converge("""
      cron { 'a': command => 'one', minute => [0, 30], hour => '*/2', weekday => 'Mon', environment => ['A=1', 'B=2'] }
      cron { 'b': command => 'two', special => reboot, user => 'daemon' }""")
    assert machine.read("table") == "# Puppet Name: a\nA=1\nB=2\n0,30 */2 * * 1 one\n"
    assert machine.read("tabledaemon") == "# Puppet Name: b\n@reboot two\n"


def test_fields_that_are_not_given_and_other_lines_stay(machine):
    machine.write("table", "MAILTO=me\n# Puppet Name: a\nA=1\n5 4 * * * old\n# mine\n1  1 * * *  by hand\n")
    machine.converge("cron { 'a': command => 'new', hour => absent }")
    assert machine.read("table") == "MAILTO=me\n# Puppet Name: a\nA=1\n5 * * * * new\n# mine\n1  1 * * *  by hand\n"


def test_a_time_replaces_a_special_schedule(machine):
    machine.write("table", "# Puppet Name: a\n@daily job\n")
    machine.converge("cron { 'a': minute => 5 }")
    assert machine.read("table") == "# Puppet Name: a\n5 * * * * job\n"


def test_a_removed_job_takes_its_variables_with_it(machine):
    machine.write("table", "# Puppet Name: a\nA=1\n* * * * * job\n* * * * * other\n")
    machine.converge("cron { 'a': ensure => absent }")
    assert machine.read("table") == "* * * * * other\n"


def test_a_purge_removes_strays_and_keeps_a_job_that_was_adopted(machine):
    machine.write("table", "5 * * * * job\n5/10 * * * * stray\n# Puppet Name: old\n@odd o\rld\n")
    machine.converge("cron { 'a': command => 'job', minute => 5 } resources { 'cron': purge => true }")
    assert machine.read("table") == "5 * * * * job\n"


def test_a_table_that_cannot_be_read_is_not_overwritten(machine):
    machine.stand_in("crontab", "echo Permission denied >&2; exit 1")
    assert "cannot be read" in failures(machine.apply("cron { 'a': command => 'job' }"))["a"]
    assert machine.calls() == ["crontab -l"]


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ("minute => 60", "from 0 to 59"),
        ("special => daily, hour => 1", "both special and a time"),
        ('command => "a\\n* * * * * b"', "line break"),
        ("environment => 'nothing'", "NAME=value"),
    ],
)
def test_bad_parameters_stop_the_run(machine, parameters, cause):
    assert cause in machine.apply(f"cron {{ 'a': {parameters} }}")["error"]


def test_a_job_waits_for_the_crontab_command_to_be_installed(machine):
    (machine.bin / "crontab").rename(machine.bin / "later")
    machine.converge("cron { 'a': command => 'job' } file { '@ROOT@/bin/crontab': ensure => link, target => 'later' }")
    assert machine.read("table") == "# Puppet Name: a\n* * * * * job\n"


@pytest.mark.parametrize(
    ("parameters", "job"), [("ensure => absent", ""), ("command => 'new'", "# Puppet Name: a\n1 1 * * * new\n")]
)
def test_comments_below_a_marker_outlive_the_job(machine, parameters, job):
    machine.write("table", "# Puppet Name: a\n# 2 2 * * * off for now\n1 1 * * * old\n")
    machine.converge(f"cron {{ 'a': {parameters} }}")
    assert machine.read("table") == "# 2 2 * * * off for now\n" + job


def test_variables_may_be_given_as_lines_of_one_string(machine):
    machine.converge('cron { "a": command => "job", environment => "MAILTO=x\\nPATH=/bin\\n" }')
    assert machine.read("table") == "# Puppet Name: a\nMAILTO=x\nPATH=/bin\n* * * * * job\n"


def test_a_line_break_in_a_command_fails_that_job_alone(machine):
    report = machine.apply('cron { "a": command => "x\\n* * * * * y"; "b": command => "job" }')
    assert list(failures(report)) == ["a"]
    assert machine.read("table") == "# Puppet Name: b\n* * * * * job\n"
