"""Which calls into Ruby are remembered for other compiles, and that those give what Ruby would."""

import pytest

from muster_language.code.node import Node
from muster_language.ruby.memo import Memo, Transcript
from muster_language.ruby.preloads import Preloads
from muster_language.ruby.process import RubyProcess

BACKEND = """
    def f(key, options, context)
      return context.cached_value(key) if context.cache_has_key(key)

      data = %s
      context.not_found unless data.key?(key)
      context.cache(key, context.interpolate(data[key]))
    end
"""
FROM_FILE = "context.cached_file_data(options['path']) { |text| JSON.parse(text) }"
FROM_CACHE = f"context.cached_value(nil) || context.cache(nil, {FROM_FILE})"
LOOKUPS = """class c { $found = [a, b, c, d].map |$key| { lookup($key, undef, undef, '-') } }
             include c notify { $c::found.join: }"""


@pytest.fixture
def sent(monkeypatch):
    """The lines that go to Ruby."""
    lines, send = [], RubyProcess.send
    monkeypatch.setattr(RubyProcess, "send", lambda process, line: (lines.append(line), send(process, line)))
    return lines


def found(environment, **facts):
    return environment.compile(Node("a.example.com", facts)).catalog["resources"][-1]["title"]


def with_backend(site, path, body, code=LOOKUPS):
    site.files["hiera.yaml"] = f"version: 5\nhierarchy:\n- {{name: custom, lookup_key: 'm::f', path: {path}}}"
    site.function(body)
    return site.environment(code)


def transcripts(requests):
    return [Transcript(request.encode(), 1, None, [], b'["done",null]', ()) for request in requests]


def test_a_conversation_is_worth_keeping_when_it_comes_again():
    memo = Memo()
    assert memo.worth_keeping(transcripts(["web1", *"abcd"]), "web1.example.com") == []
    assert memo.worth_keeping(transcripts(["web2", *"abcd"]), "web2.example.com") == transcripts("abcd")


def test_all_of_a_new_role_that_does_not_name_the_node_is_worth_keeping():
    memo, shared = Memo(), transcripts(map(str, range(60)))
    memo.worth_keeping([], "web1.example.com")
    assert memo.worth_keeping(shared + transcripts(["on db1"]), "db1.example.com") == shared


def test_what_a_call_read_from_state_that_nothing_watches_reaches_no_other_node(site):
    site.function("def set(role) = Comparable.instance_variable_set(:@role, role) && nil", "set")
    site.function("def get = Comparable.instance_variable_get(:@role)", "get")
    environment = site.environment("m::set($role) notify { m::get(): }")
    roles = ["web", "web", "web", "db", "db", "db", "web"]
    assert [found(environment, role=role) for role in roles] == roles


@pytest.mark.parametrize("data", [FROM_FILE, FROM_CACHE], ids=["file", "cache"])
def test_a_remembered_backend_needs_no_ruby_and_sees_its_file_change(site, tmp_path, sent, data):
    path = tmp_path / "data.json"
    environment = with_backend(site, path, BACKEND % data)
    for text, result in [('{"b": "%{kernel}"}', "-Linux--"), ('{"d": "4", "a": "1"}', "1--4")]:
        path.write_text(text)
        for _ in range(4):
            sent.clear()
            assert found(environment, kernel="Linux") == result
        assert sent == []


def test_a_backend_that_lacked_a_key_sees_a_file_that_a_program_writes_meanwhile(site, tmp_path):
    path = tmp_path / "data.json"
    write = f"generate('/bin/sh', '-c', \"echo '${{text}}' > {path}\")"
    code = f"class c {{ lookup(a, undef, undef, '-') {write} notify {{ lookup(b, undef, undef, '-'): }} }} include c"
    environment = with_backend(site, path, BACKEND % FROM_FILE, code)
    for text, result in [("{}", "-")] * 4 + [('{"b": "2"}', "2")]:
        path.write_text("{}\n")
        assert found(environment, text=text) == result


def test_a_backend_that_lacked_a_key_sees_what_a_later_call_puts_in_its_cache(site, tmp_path):
    body = """def f(key, _options, context)
                context.cache(:open, true) if key == 'opener'
                context.cached_value(:open) ? key : context.not_found
              end"""
    environment = with_backend(site, tmp_path, body, LOOKUPS.replace("b, c", "$second, c"))
    assert [found(environment, second=second) for second in [*"bbbb", "opener"]] == [*["----"] * 4, "-openercd"]


def test_a_lookup_in_a_backend_takes_one_round_trip(site, tmp_path, sent):
    (tmp_path / "data.json").write_text('{"b": "2"}')
    assert found(with_backend(site, tmp_path / "data.json", BACKEND % FROM_FILE)) == "-2--"
    first = next(place for place, line in enumerate(sent) if b'["a",' in line)
    assert [line[:7] for line in sent[first:] if line] == [*[b'["call"'] * 4, b'["end"]']


def test_a_backend_asks_the_same_whether_or_not_its_file_is_loaded_yet(site, tmp_path, sent, monkeypatch):
    (tmp_path / "data.json").write_text("{}")
    environment = with_backend(site, tmp_path / "data.json", BACKEND % FROM_FILE)
    monkeypatch.setattr(Preloads, "offer", lambda *_, **__: None)
    for _ in range(3):
        sent.clear()
        assert found(environment) == "----"
    assert sent == []


def test_a_backend_outside_the_code_does_not_tie_the_catalog_to_where_the_code_lies(site, tmp_path):
    (tmp_path / "data.json").write_text("{}")
    environment = with_backend(site, tmp_path / "data.json", BACKEND % FROM_FILE)
    assert ("root", ".") not in environment.compile(Node("a.example.com")).reads.files


def test_a_backend_may_throw_that_it_lacks_a_key(site, tmp_path):
    body = "def f(key, _options, _context) = key == 'c' ? '3' : throw(:no_such_key)"
    assert found(with_backend(site, tmp_path, body)) == "--3-"
