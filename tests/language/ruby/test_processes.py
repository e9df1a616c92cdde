import os
import time
from types import SimpleNamespace

import pytest

from muster_language.code.settings import Settings
from muster_language.ruby import conversation, fork, process
from muster_language.ruby.call import Call
from muster_language.ruby.pool import IDLE_LIMIT
from muster_language.ruby.process import RubyProcess

PLACE = "modules/m/lib/puppet/functions/m/f.rb:3:"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("raise 'broken'", "broken"),
        ("exit 3", "tried to end the process"),
        ("exit!", "tried to end the process"),
        ("abort 'no'", "tried to end the process"),
        ("f", "nested too deeply"),
        ("(1..10**12).to_a", "fewer than 1,000,000"),
    ],
)
def test_broken_ruby_fails_one_compile_at_its_line(site, code, words):
    site.function(f"def f\n{code}\nend")
    error = site.error("m::f()")
    assert error.startswith(PLACE)
    assert words in error
    assert site.render("<%= 1 %>") == "1"


@pytest.mark.parametrize("code", ["loop { begin; sleep; rescue Exception; end }", "('a' * 50 + '!') =~ /^(a+)+\\1$/"])
def test_ruby_that_hangs_is_stopped_at_its_line(site, code):
    site.function(f"def f\n{code}\nend\n")
    site.function("def g = 1", "g")
    site.evaluate("[m::g(), if false { m::f() }]")
    site.settings = Settings(ruby_seconds=2)
    error = site.error("m::f()")
    assert error.startswith(PLACE)
    assert "took more than 2 seconds" in error
    site.settings = Settings()
    assert site.evaluate("m::g()") == 1


def test_the_time_that_the_compiler_takes_to_answer_ruby_is_not_counted_against_it(site, monkeypatch):
    skipped = []
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(skipped))
    for module in (conversation, fork, process):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(Call, "_answer", lambda *_: skipped.append(3600))
    site.function("def f = call_function('include', 'slow') || 'done'")
    assert site.evaluate("m::f()") == "done"
    assert skipped


def test_ruby_that_is_killed_fails_one_compile(site):
    site.function("def f = Process.kill(:KILL, $$)")
    assert "signal 9, in modules/m/lib/puppet/functions/m/f.rb" in site.error("m::f()")
    assert site.render("<%= 1 %>") == "1"


def test_ruby_has_a_limit_on_memory(site):
    site.function("def f = 'x' * (2 << 30)")
    assert "1024 MiB of memory, in modules/m/lib/puppet/functions/m/f.rb" in site.error("m::f()")


def test_a_huge_result_is_refused(site):
    site.legacy("span", "(1..args[0]).step(1).first(1_000_000)")
    assert "fewer than 1,000,000" in site.error("span(1000000000000)")


def test_endless_recursion_through_ruby_is_refused(site):
    site.template("<%= scope.function_template(['m/t.erb']) %>")
    assert "nested more than 100 deep" in site.error("template('m/t.erb')")


def test_printing_disturbs_nothing(site, capfd):
    assert site.render("<% puts 'x' * 100_000; warn 'y'; STDOUT.flush %>ok") == "ok"
    assert capfd.readouterr() == ("", "")


def test_code_without_ruby_starts_none(site):
    site.evaluate("1")
    assert not site.processes()


def test_a_missing_ruby_is_named(site, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "no `ruby` on the PATH" in site.error("inline_template('')")


def test_a_process_stays_warm_across_deploys_of_other_files(site, monkeypatch):
    site.function("def f = 1", before="require_relative '../../../helper'\n")
    site.write("lib/helper.rb", "")
    for _ in range(2):
        site.evaluate("m::f() + m::f()")
    first = site.processes()
    site.write("lib/unloaded.rb", "")
    monkeypatch.setattr(RubyProcess, "send", None)  # The call is remembered, so nothing is sent.
    assert site.evaluate("m::f() + 1") == 2
    assert site.processes() == first


def test_each_version_of_a_function_has_its_own_process_up_to_a_limit(site):
    for version in [*range(IDLE_LIMIT + 2), 0]:
        site.function(f"def f = {version}")
        assert site.evaluate("m::f()") == version
    assert len(site.processes()) == IDLE_LIMIT
    site.compiler.close()
    assert not site.processes()


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("", "def f(x) = (@seen ||= []).push(x).dup"),
        ("", "def f(x) = ($seen ||= []).push(x).dup"),
        ("", "def f(x) = (Thread.current[:seen] ||= []).push(x).dup"),
        ("SEEN = []\n", "def f(x) = SEEN.push(x).dup"),
        ("", "seen = []\ndefine_method(:f) { |x| seen.push(x).dup }"),
        ("", "def self.seen = @seen ||= []\ndef f(x) = self.class.seen.push(x).dup"),
        ("require 'store'\n", "def f(x) = Store.seen.push(x).dup"),
    ],
)
def test_what_a_function_keeps_lasts_for_one_compile(site, before, body):
    site.write("lib/store.rb", "module Store\n  def self.seen = @@seen ||= []\nend")
    site.function(body, before=before)
    for item in (1, 2, 1):
        assert site.evaluate(f"[m::f({item}), m::f({item})]") == [[item], [item, item]]


@pytest.mark.parametrize("place", ["helper", "function"])
@pytest.mark.parametrize(
    "code",
    [
        "module K; class Pool; def first(x) = @x ||= x; end; ALL = {web: Pool.new}.freeze\n"
        "def self.get(x) = ALL[:web].first(x); end",
        "K = Struct.new(:name) { def self.get(x) = (@current ||= new(x)).name }",
        "K = Class.new { def self.get(x) = @host ||= x }",
        "module K; cache = {}; define_singleton_method(:get) { |x| cache[:host] ||= x }; end",
        "module K; OUT = StringIO.new; def self.get(x) = (OUT << x).string[0]; end",
        "module K; def self.get(x) = /#{x}/o.source; end",
        "module K; def self.get(x) = Thread.main.thread_variable_get(:h) || Thread.main.thread_variable_set(:h, x) end",
    ],
)
def test_what_ruby_keeps_reaches_no_other_node_by_itself_or_through_the_memo(site, code, place):
    site.write("lib/keeper.rb", code)
    site.function("def f(x) = K.get(x)", before="require 'keeper'\n" if place == "helper" else f"{code}\n")
    for name in "abca":
        assert site.evaluate(f"[m::f({name}), m::f(same)]") == [name, name]


def test_state_that_nothing_watches_ends_with_its_compile_too(site):
    site.function("def f(x) = Comparable.instance_eval { @first ||= x }")
    assert [site.evaluate(f"m::f({name})") for name in "abcd"] == list("abcd")


def test_the_parent_loads_what_two_compiles_have_needed_and_runs_no_call(site):
    site.function("def f(_) = LOADER == $$", before="LOADER = $$\n")
    assert [site.evaluate(f"m::f({number})") for number in range(4)] == [True, True, False, False]


def test_a_file_that_the_parent_cannot_load_is_left_to_each_fork(site):
    site.function("def g(_) = ($ready = true)", "g")
    site.function("def f(x) = x", before="raise 'too early' unless $ready\n")
    assert [site.evaluate(f"[m::g({number}), m::f({number})][1]") for number in range(5)] == list(range(5))


def test_a_backend_parses_a_file_once_in_a_compile_and_again_if_it_changes_the_data(site):
    site.files["hiera.yaml"] = "version: 5\nhierarchy:\n  - name: custom\n    lookup_key: m::f\n"
    site.write("files/a", "text")
    site.function("""
        def f(key, _options, context)
          context.not_found unless key.size == 1
          data = context.cached_file_data('modules/m/files/a') { |text| [text, key] }
          key == 'c' ? data.shift : data.join
        end
    """)
    assert site.evaluate("[a, b, c, d].map |$key| { lookup($key) }") == ["texta", "texta", "text", "textd"]


def test_a_global_is_cleared_without_a_new_process(site):
    assert site.render("<%= $first ||= @uptime %>", uptime=1) == "1"
    first = site.processes()
    assert site.render("<%= $first ||= @uptime %>", uptime=2) == "2"
    assert site.processes() == first != set()


def test_a_patch_of_rubys_classes_does_not_reach_the_next_node(site):
    site.function("def f = 1", before="String.class_eval { def shout = upcase }\n")
    site.evaluate("m::f()")
    assert site.render("<%= ''.respond_to?(:shout) %>") == "false"


def test_a_fork_does_not_share_its_parents_process(site):
    site.render("<%= @uptime %>")
    parents = site.processes()
    child = os.fork()
    if child == 0:
        try:
            os._exit(site.render("<%= @uptime %>", uptime=6) != "6" or not site.processes())
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    site.snapshots += 1
    assert site.render("<%= @uptime %>", uptime=7) == "7"
    assert site.processes() == parents


def test_a_process_that_was_started_early_serves_the_first_compile(site):
    site.compiler.prepare()
    (early,) = site.processes()
    site.function("def f = 1")
    assert site.evaluate("m::f()") == 1
    assert site.processes() == {early}


def test_preparing_needs_no_ruby(site, monkeypatch):
    monkeypatch.setenv("PATH", "")
    site.compiler.prepare()
    assert site.evaluate("1 + 1") == 2
