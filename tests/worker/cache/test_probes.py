"""Catalogs that read outside the code, through a worker with a real compile process."""

import pytest

from muster_proto.messages import ReceiptClaim
from muster_proto.wire.packing import expand
from muster_proto.wire.sealing import decrypt

SITE = "manifests/site.pp"


@pytest.fixture
def outside(tmp_path):
    (folder := tmp_path / "outside").mkdir()
    return folder


@pytest.fixture
def program(outside):
    """Prints the file that it is given, and counts its runs in `runs`."""
    path = outside / "program"
    path.write_text('#!/bin/sh\nprintf "%s " "$1" >> runs\ncat "$1"\n')
    path.chmod(0o755)
    return path


def take_runs(outside):
    runs = (outside / "runs").read_text().split()
    (outside / "runs").write_text("")
    return runs


def test_private_data_holds_on_any_worker_until_a_file_changes_appears_or_goes(origin, new_worker, node, outside):
    hiera = f"version: 5\nhierarchy:\n- {{name: private, datadir: {outside}, paths: [first.yaml, second.yaml]}}"
    origin.deploy({SITE: "notify { lookup(word): }", "hiera.yaml": hiera})
    (outside / "second.yaml").write_text("word: one")
    worker, other = new_worker(cache_mb=0), new_worker()
    node.ask(worker)
    for name, word in [("second.yaml", "two"), ("first.yaml", "new"), ("first.yaml", None)]:
        assert node.ask(other) == "unchanged"
        if word:
            (outside / name).write_text(f"word: {word}")
        else:
            (outside / name).unlink()
        assert (node.ask(worker), node.notices) == ("compiled", [word or "two"])
        assert node.record.why == [f"the file {outside / name} changed"]


def test_a_new_file_ends_a_catalog_that_searched_its_folder(origin, worker, node, outside):
    hiera = f"version: 5\nhierarchy:\n- {{name: private, datadir: {outside}, glob: '*.yaml'}}"
    origin.deploy({SITE: "notify { lookup(word, undef, undef, none): }", "hiera.yaml": hiera})
    assert [node.ask(worker), node.ask(worker)] == ["compiled", "unchanged"]
    (outside / "a.yaml").write_text("word: found")
    assert (node.ask(worker), node.notices) == ("compiled", ["found"])
    assert node.record.why == [f"the folder {outside} changed"]


def test_a_catalog_in_memory_is_given_only_while_its_probes_hold(origin, worker, node, outside):
    origin.deploy({SITE: f"notify {{ file('{outside}/a'): }}"})
    for text, result in [("one", "compiled"), ("two", "compiled"), ("one", "cached")]:
        (outside / "a").write_text(text)
        node.receipt = None
        assert (node.ask(worker), node.notices) == (result, [text])


def test_a_program_runs_as_often_in_a_request_as_the_code_calls_it(origin, worker, node, outside, program):
    origin.deploy({SITE: f"notify {{ [a, a, b].map |$name| {{ generate('{program}', $name) }}.join: }}"})
    (outside / "b").write_text("b")
    for text, result in [("1", "compiled"), ("1", "unchanged"), ("2", "compiled"), ("1", "cached")]:
        (outside / "a").write_text(text)
        assert (node.ask(worker), take_runs(outside)) == (result, ["a", "a", "b"])
        assert node.notices == [f"{text}{text}b"]
    assert node.record.why == [f"the output of {program} changed"]


def test_no_program_runs_with_arguments_that_a_compile_would_not_give_it(origin, worker, node, outside, program):
    origin.deploy({SITE: f"notify {{ generate('{program}', \"${{facts[first]}}${{file('{outside}/second')}}\"): }}"})
    for first, second in ["ax", "ay", "by"]:
        node.facts = {"first": first}
        (outside / "second").write_text(second)
        (outside / (first + second)).write_text("text")
        assert (node.ask(worker), take_runs(outside)) == ("compiled", [first + second])


def test_a_program_that_begins_to_fail_fails_the_request(origin, worker, node, outside, program):
    origin.deploy({SITE: f"notify {{ generate('{program}', a): }}"})
    (outside / "a").write_text("text")
    node.ask(worker)
    (outside / "a").unlink()
    assert (node.ask(worker), take_runs(outside)) == ("failed", ["a", "a"])
    assert "ended with status 1" in node.answer.failure.message


def test_a_file_that_changes_during_the_compile_gives_no_receipt(origin, worker, node, outside):
    (outside / "a").write_text("x")
    append = f"generate('/bin/sh', '-c', 'printf x >> {outside}/a')"
    origin.deploy({SITE: f"notify {{ [file('{outside}/a'), {append}, file('{outside}/a')].join(' '): }}"})
    assert (node.ask(worker), node.notices) == ("compiled", ["x  xx"])
    assert node.record.why == [f"uncacheable: the file {outside}/a changed during the compile"]


def test_a_receipt_with_probes_has_its_own_format_and_holds_no_answer(origin, worker, node, outside, program):
    (outside / "a").write_text("hunter2")
    origin.deploy({SITE: f"notify {{ [file('{outside}/a'), generate('{program}', a)].join: }}"})
    node.ask(worker)
    claim = ReceiptClaim.FromString(decrypt(worker.catalogs.receipts._cipher, node.receipt.claim, b"claim"))
    assert claim.format != 1
    assert str(program).encode() in expand(claim.probes)
    assert b"hunter2" not in expand(claim.probes)
