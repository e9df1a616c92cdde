import pytest

from muster_gateway.catalogs.stamp import Stamp
from muster_gateway.reports import convert
from muster_model.catalog import CatalogContent
from muster_model.report import Counts
from muster_orchestrator.bus.decoding import run_of
from muster_proto.errors import Refused
from tests.support.gateway import puppet_report, resource_status


def run(*statuses, **fields):
    return run_of("web1", convert(puppet_report(*statuses, **fields), []), through_gateway=True)


def test_each_resource_gets_its_status_and_cause():
    made = run(
        resource_status("File[/same]"),
        resource_status("File[/audited]", {"status": "audit"}),
        resource_status("File[/new]", {}),
        resource_status("File[/edited]", {"corrective_change": True}),
        resource_status("File[/held]", {"status": "noop", "corrective_change": True}),
        resource_status("Service[web]", {"property": None}),
        resource_status("Exec[broken]", {"status": "failure", "message": "exit 1"}),
        resource_status("Exec[after]", skipped=True),
    )
    assert {each.title: (each.status, each.cause, each.refreshed) for each in made.report.resources} == {
        "/new": ("changed", "intended", False),
        "/edited": ("changed", "drift", False),
        "/held": ("pending", "drift", False),
        "web": ("changed", None, True),
        "broken": ("failed", None, False),
        "after": ("skipped", None, False),
    }
    assert (made.status, made.failure) == ("failed", "Exec[broken]: exit 1")
    assert made.report.counts == Counts(
        total=9, changed=3, failed=1, skipped=1, pending=1, refreshed=1, drift=2, intended=1
    )


def test_the_catalogs_stamp_says_how_it_came():
    made = run(catalog_uuid=Stamp("a" * 64, cached=True, frozen=True).to_uuid(), code_id="b" * 64)
    assert (made.catalog, made.version, made.report.noop, made.frozen) == ("cached", "b" * 64, True, True)
    assert run(catalog_uuid="3fd6c1a0-0c0b-4f5e-9a57-0d1f0e6a7b11", code_id="b" * 64).version == ""


def test_a_run_without_a_new_catalog_has_failed():
    logs = [{"level": "err", "source": "Puppet", "message": "no catalog"}]
    fallen_back = run(resource_status("File[/same]"), cached_catalog_status="on_failure", logs=logs)
    assert (fallen_back.status, fallen_back.catalog, fallen_back.failure) == ("failed", "last_good", "no catalog")
    assert run(status="failed", logs=logs).catalog == "none"


@pytest.mark.parametrize(
    "fields",
    [
        {"report_format": 4},
        {"status": "fine"},
        {"logs": None},
        {"resource_statuses": []},
        {"environment": 3},
        {"metrics": {"time": 1}},
    ],
)
def test_a_malformed_report_is_refused(fields):
    with pytest.raises(Refused):
        run(**fields)


def test_the_checksum_of_secret_content_is_hidden_before_the_orchestrator_knows_the_catalog():
    file = {"type": "File", "title": "/a", "parameters": {"content": "password=Zq81topsecret"}}
    served = CatalogContent({"resources": [file]}, secrets=["Zq81topsecret"])
    told = puppet_report(resource_status("File[/a]", {"desired_value": "{sha256}abc"}))
    (outcome,) = run_of("web1", convert(told, served.secrets, served), through_gateway=True).report.resources
    assert outcome.events[0].desired == "[hidden]"


@pytest.mark.parametrize(("sent", "shown"), [("e3NoYTI1Nn0wYWJj\n", "{sha256}0abc"), ("dGV4dA==",) * 2, ("é",) * 2])
def test_puppet_8s_checksum_in_base64_is_shown_as_a_checksum(sent, shown):
    assert run(resource_status("File[/a]", {"desired_value": sent})).report.resources[0].events[0].desired == shown
