import time
from dataclasses import replace

import pytest

from muster_gateway.reports import convert
from muster_orchestrator.bus.decoding import run_of
from muster_orchestrator.inventory.nodes import change_nodes
from muster_orchestrator.puppet.runs import complete_run, has_held_secret
from tests.support.gateway import puppet_report, resource_status
from tests.support.ledger import resource

SECRET, CHECKSUM = "Zq81topsecret", "ab" * 32


@pytest.fixture(autouse=True)
def _node(ledger):
    ledger.enrol("web1")
    ledger.write(change_nodes, {"web1": {"pull_only": True}})


def stored(ledger, *statuses, logs=()):
    told = convert(puppet_report(*statuses, logs=list(logs)), [])
    run = replace(run_of("web1", told, through_gateway=True), version="none", at=time.time())
    return str(ledger.write(complete_run, ledger.context.cipher, run, told.started).report)


def log(source, message, level="notice"):
    return {"level": level, "source": source, "message": message}


def file_replaced(ledger, title="/a", status="success"):
    source = f"/Stage[main]/Main/File[{title}]"
    return stored(
        ledger,
        resource_status(
            f"File[{title}]",
            {"previous_value": f"{{sha256}}{CHECKSUM}", "status": status},
            {"property": "mode", "previous_value": "0600", "status": status},
        ),
        logs=[
            log(f"{source}/content", f"-password={SECRET}\n+auth=peer"),
            log(source, f"Filebucketed /a to main with sum {CHECKSUM}", "info"),
            log("Puppet", f"FileBucket got a duplicate file {{sha256}}{CHECKSUM}", "info"),
            log(f"{source}/mode", "mode changed '0600' to '0640'"),
        ],
    )


@pytest.mark.parametrize(
    "earlier",
    [
        [resource("File", "/a", content=f"password={SECRET}")],
        [resource("File_line", "a", path="/a", line=SECRET)],
        [resource("Concat_file", "/a"), resource("Concat_fragment", "a", target="/a", content=SECRET)],
    ],
)
def test_a_former_secret_is_hidden_until_a_run_has_replaced_it(ledger, earlier):
    ledger.compile("web1", earlier, secrets=[SECRET])
    ledger.compile("web1", [])
    ledger.compile("web1", [resource("File", "renamed", path="/a", content="auth=peer")])
    assert ledger.read(has_held_secret, ledger.context.cipher, "web1", "/a")
    for status in ("noop", "success"):
        said = file_replaced(ledger, "renamed", status)
        assert SECRET not in said
        assert CHECKSUM not in said
        assert "mode changed '0600' to '0640'" in said
    assert "+auth=peer" in file_replaced(ledger, "renamed")


def test_a_report_that_overtakes_its_catalog_hides_the_secret_too(ledger):
    ledger.compile("web1", [resource("File", "/a", content=SECRET[::-1])], secrets=[SECRET[::-1]])
    assert SECRET not in file_replaced(ledger)


def test_a_settings_former_value_is_hidden_under_a_new_title(ledger):
    where = {"path": "/a", "setting": "password"}
    ledger.compile("web1", [resource("Ini_setting", "a", **where, value=SECRET)], secrets=[SECRET])
    ledger.compile("web1", [resource("Ini_setting", "b", **where, value="none")])
    assert SECRET not in stored(
        ledger, resource_status("Ini_setting[b]", {"property": "value", "previous_value": SECRET})
    )


def test_the_output_of_commands_that_had_a_secret_is_hidden(ledger):
    ledger.compile(
        "web1", [resource("Exec", "a", command=SECRET), resource("File", "/a", content=SECRET)], secrets=[SECRET]
    )
    refusal = f"Execution of '/bin/check /a' returned 1: bad line {SECRET.upper()}"
    said = stored(
        ledger,
        resource_status("Exec[a]", {"property": "returns", "status": "failure", "message": "it returned 1 instead"}),
        resource_status("File[/a]", {"status": "failure", "message": refusal}),
        logs=[log("/Stage[main]/Main/Exec[a]/returns", SECRET.upper()), log("Puppet", refusal, "err")],
    )
    assert SECRET.upper() not in said
    assert "Execution of '/bin/check /a' returned 1: [hidden]" in said


def test_a_deferred_value_is_hidden(ledger):
    late = {"__ptype": "Deferred", "name": "fetch"}
    ledger.compile("web1", [resource("Notify", "a", message=late)])
    said = stored(
        ledger,
        resource_status("Notify[a]", {"property": "message", "desired_value": SECRET}),
        logs=[log("Puppet", SECRET), log("/Stage[main]/Main/Notify[a]/message", f"defined as {SECRET}")],
    )
    assert SECRET not in said
