from muster_model.report import Counts, Event, Log, Outcome, RunReport
from muster_orchestrator.processors.puppet_report import puppet_report

SUMMARY = {
    "node": "web",
    "run": "run",
    "at": 100.0,
    "seconds": 2.0,
    "environment": "production",
    "version": "",
    "status": "failed",
    "catalog": "compiled",
    "release": "0.1.0",
    "noop": False,
    "error": None,
}


def converted(*outcomes, logs=(), **summary):
    run = RunReport(counts=Counts(total=9), logs=list(logs)).with_outcomes(list(outcomes))
    return puppet_report(SUMMARY | summary, run, {})


def figures(report, group):
    return {name: number for name, _, number in report.metrics[group].values if number}


def test_each_kind_of_outcome_counts_as_it_does_in_puppet():
    report = converted(
        Outcome(ref="File[/a]", status="changed", cause="drift", events=[Event("mode"), Event("owner")]),
        Outcome(ref="File[/b]", status="pending", events=[Event("mode", status="pending")]),
        Outcome(ref="Service[a]", status="changed", refreshed=True),
        Outcome(ref="Exec[a]", status="failed", message="No such program"),
        Outcome(ref="Exec[b]", status="skipped"),
    )
    assert figures(report, "events") == {"total": 5, "success": 3, "noop": 1, "failure": 1}
    assert figures(report, "changes") == {"total": 3}
    once = dict.fromkeys(("skipped", "failed", "restarted", "corrective_change"), 1)
    assert figures(report, "resources") == {"total": 9, "changed": 2, "out_of_sync": 4, **once}
    assert report.resource_statuses["Exec[a]"].events[0].message == "No such program"
    assert (report.noop_pending, report.corrective_change) == (True, True)


def test_a_resource_that_the_catalog_lacks_is_tagged_by_its_containers():
    outcome = Outcome(ref="File[/a]", status="skipped", path=["Class[Profile::Web]", "Site[one]"])
    (log, _) = converted(outcome, logs=[Log(level="warning", source="File[/a]", message="m")]).logs
    assert log.source == "/Stage[main]/Profile::Web/Site[one]/File[/a]"
    assert log.tags == ["warning", "file", "class", "profile::web", "profile", "web", "site"]


def test_a_run_with_no_catalog_has_its_error_in_the_log_and_no_metrics():
    report = converted(catalog="none", error="No such class")
    assert [(log.level, log.source, log.message) for log in report.logs] == [("err", "Puppet", "No such class")]
    assert (report.metrics, report.transaction_completed) == ({}, False)


def test_a_level_that_a_node_made_up_becomes_a_notice():
    assert converted(logs=[Log(level="exit", message="m")]).logs[0].level == "notice"
