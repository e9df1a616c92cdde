"""What the bus's thread may answer by itself."""

import pytest

SITE = "manifests/site.pp"
CODE = {SITE: "Notify <<| |>> notify { \"a${facts['colour']}\": }"}


def test_a_receipt_that_holds_needs_no_waiting(origin, worker, node):
    origin.deploy(CODE)
    node.ask(worker)
    assert (node.ask(worker), worker.was_at_once) == ("unchanged", True)


def new_state(origin, worker, node):
    origin.fleet.number += 1


def new_code(origin, worker, node):
    origin.deploy(CODE | {"README": ""})
    worker.state.at_least(origin.fleet.number)


def new_exports(origin, worker, node):
    origin.export([])
    worker.state.at_least(origin.fleet.number)


def new_fact(origin, worker, node):
    node.facts["colour"] = "red"


@pytest.mark.parametrize("change", [new_state, new_code, new_exports, new_fact])
def test_what_needs_the_orchestrator_or_a_compile_is_put_off_and_counts_once(origin, new_worker, node, change):
    origin.deploy(CODE)
    node.ask(worker := new_worker(requests_per_minute=2))
    change(origin, worker, node)
    assert node.ask(worker) == ("compiled" if change is new_fact else "unchanged")
    assert not worker.was_at_once


def test_a_request_that_is_put_off_is_placed_and_checked_once(origin, new_worker, node, monkeypatch):
    origin.deploy(CODE)
    node.ask(worker := new_worker(cache_mb=0))
    checked, check = [], worker.catalogs.receipts.check
    monkeypatch.setattr(worker.catalogs.receipts, "check", lambda *given: checked.append(given) or check(*given))
    node.facts["colour"] = "red"
    assert (node.ask(worker), len(checked)) == ("compiled", 1)


def test_a_request_that_waited_through_a_deploy_gets_the_new_code(origin, worker, node, monkeypatch):
    def deploy_and_answer(*given):
        origin.deploy({SITE: "notify { new: }"})
        worker.state.at_least(origin.fleet.number)
        answer(*given)

    origin.deploy(CODE)
    node.ask(worker)
    answer = type(worker.catalogs).answer
    monkeypatch.setattr(type(worker.catalogs), "answer", deploy_and_answer)
    node.facts["colour"] = "red"
    assert (node.ask(worker), node.notices) == ("compiled", ["new"])


def test_a_classifier_is_waited_for(origin, new_worker, node, tmp_path):
    origin.deploy({SITE: ""})
    (classifier := tmp_path / "classifier").write_text("#!/bin/sh\necho 'classes: {}'")
    classifier.chmod(0o755)
    classifying = new_worker(classifier=classifier)
    node.ask(classifying)
    assert node.ask(classifying) == "unchanged"
    assert not classifying.was_at_once
