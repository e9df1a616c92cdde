"""Catalogs that read outside the code, through a worker with a real compile process."""

import socketserver
import threading

import pytest

from muster_proto.messages import ReceiptClaim
from muster_proto.wire.packing import expand
from muster_proto.wire.sealing import decrypt

SITE = "manifests/site.pp"
FUNCTION = "modules/m/lib/puppet/functions/m/f.rb"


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


def claim_of(worker, node):
    return ReceiptClaim.FromString(decrypt(worker.catalogs.receipts._cipher, node.receipt.claim, b"claim"))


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


def test_a_program_whose_output_is_unused_need_only_go_on_succeeding(origin, worker, node, outside, program):
    origin.deploy({SITE: f"define check {{ [a].each |$name| {{ generate('{program}', $name) }} }} check {{ one: }}"})
    for text, result in [("1", "compiled"), ("2", "unchanged")]:
        (outside / "a").write_text(text)
        assert (node.ask(worker), take_runs(outside)) == (result, ["a"])
    (outside / "a").unlink()
    assert (node.ask(worker), take_runs(outside)) == ("failed", ["a"])
    assert "ended with status 1" in node.answer.failure.message


@pytest.mark.parametrize("use", ["if true { %s }", "[1].map |$n| { %s }[0]", "with(1) |$n| { notice(1) %s }"])
def test_the_last_statement_of_a_block_with_a_value_uses_its_output(origin, worker, node, outside, program, use):
    origin.deploy({SITE: "$text = %s notify { $text: }" % (use % f"generate('{program}', a)")})
    for text in "12":
        (outside / "a").write_text(text)
        assert (node.ask(worker), node.notices) == ("compiled", [text])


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
    claim = claim_of(worker, node)
    assert claim.format != 1
    assert str(program).encode() in expand(claim.probes)
    assert b"hunter2" not in expand(claim.probes)


class Directory(socketserver.TCPServer):
    """A service on loopback that answers a name with its value, and logs the names."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.values, self.asked = {}, []
        port = self.server_address[1]
        self.ruby = f"TCPSocket.open('127.0.0.1', {port}) {{ |it| it.puts(name); it.read }}.force_encoding('UTF-8')"

    def finish_request(self, request, _address):
        with request.makefile() as lines:
            self.asked.append(name := lines.readline().strip())
        request.sendall(self.values.get(name, "").encode())

    def take_asked(self):
        asked, self.asked = self.asked, []
        return asked


@pytest.fixture
def directory():
    with Directory() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def function(body):
    return {FUNCTION: f"Puppet::Functions.create_function(:'m::f') do\n{body}\nend"}


def test_a_call_that_uses_the_network_is_made_once_a_request_on_any_worker(origin, new_worker, node, directory):
    body = f"def f(name) = closure_scope['facts']['prefix'] + {directory.ruby}"
    origin.deploy({SITE: "notify { [m::f(a), m::f(b)].join: }", **function(body)})
    node.facts, directory.values = {"prefix": "-"}, {"a": "1"}
    first, second = new_worker(), new_worker()
    for worker, b, result in [(first, "2", "compiled"), (second, "2", "unchanged"), (first, "3", "compiled")]:
        directory.values["b"] = b
        assert (node.ask(worker), directory.take_asked(), node.notices) == (result, ["a", "b"], [f"-1-{b}"])
    assert node.record.why == [f"the result of {FUNCTION} changed"]


def test_a_backend_on_the_network_is_a_probe_whose_receipt_holds_no_value(origin, worker, node, directory):
    body = f"""def f(name, _options, context)
                 value = {directory.ruby}
                 value.empty? ? context.not_found : context.cache(name, context.interpolate(value))
               end"""
    hiera = "version: 5\nhierarchy:\n- {name: remote, lookup_key: 'm::f'}"
    origin.deploy({SITE: "notify { lookup(word): }", "hiera.yaml": hiera, **function(body)})
    for word, result in [("hunter2", "compiled"), ("hunter2", "unchanged"), ("hunter3", "compiled")]:
        directory.values["word"] = word
        assert (node.ask(worker), node.notices, directory.take_asked()) == (result, [word], ["lookup_options", "word"])
        assert b"hunter" not in expand(claim_of(worker, node).probes)


def test_a_function_with_its_own_timed_cache_is_probed_in_every_call(origin, worker, node, directory):
    body = f"""def f(name, show)
                 value, = (@cache ||= {{}})[name] ||= [{directory.ruby}, Time.now]
                 show ? value : ''
               end"""
    origin.deploy({SITE: "notify { [m::f(a, false), m::f(a, true)].join: }", **function(body)})
    for value, result in [("1", "compiled"), ("1", "unchanged"), ("2", "compiled")]:
        directory.values["a"] = value
        assert (node.ask(worker), node.notices) == (result, [value])


def test_a_call_that_leaves_what_it_fetched_for_any_other_is_uncacheable(origin, worker, node, directory):
    site = "m::f(a) notify { inline_template('<%= $kept %>'): }"
    origin.deploy({SITE: site, **function(f"def f(name) = ($kept = {directory.ruby}) && nil")})
    for value in "12":
        directory.values["a"] = value
        assert (node.ask(worker), node.notices) == ("compiled", [value])
    assert node.record.why == [
        f"uncacheable: {FUNCTION}:2 uses the network, in a call that cannot be made again by itself"
    ]


def test_a_worker_with_another_value_of_a_variable_compiles(origin, new_worker, node, monkeypatch):
    origin.deploy({SITE: """notify { inline_template('<%= ENV.fetch("WORD", "unset") %>'): }"""})
    assert [node.ask(new_worker()), node.ask(new_worker())] == ["compiled", "unchanged"]
    monkeypatch.setenv("WORD", "set")
    assert (node.ask(new_worker()), node.notices) == ("compiled", ["set"])
    assert node.record.why == ["the environment variable WORD changed"]


def test_a_module_that_appears_in_a_folder_outside_the_code_ends_the_catalog(origin, worker, node, outside):
    site = "if defined('extra') { include extra } notify { inline_template('a'): }"
    origin.deploy({SITE: site, "environment.conf": f"modulepath = {outside}:modules"})
    assert [node.ask(worker), node.ask(worker)] == ["compiled", "unchanged"]
    (outside / "extra/manifests").mkdir(parents=True)
    for word in ("one", "two"):
        (outside / "extra/manifests/init.pp").write_text(f"class extra {{ notify {{ {word}: }} }}")
        assert [node.ask(worker), node.ask(worker), node.notices] == ["compiled", "unchanged", [word, "a"]]


def test_the_reason_for_a_compile_shows_no_secret_in_the_name_of_a_probe(origin, worker, node, outside):
    origin.deploy({SITE: f"notify {{ file(\"{outside}/${{Sensitive('hunter2-long').unwrap}}\"): }}"})
    for text in "12":
        (outside / "hunter2-long").write_text(text)
        node.ask(worker)
    assert node.record.why == ["something outside the code whose name holds a secret changed"]
