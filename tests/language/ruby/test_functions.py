import os

import pytest

DISPATCHES = r"""
local_types { type 'Tree = Array[Variant[Integer, Tree]]' }
dispatch(:number) { param 'Integer', :n; optional_param 'Integer', :by; return_type 'Integer[0]' }
dispatch(:each) { param 'Array', :list; block_param 'Callable[1,1]', :block }
dispatch(:tree) { param 'Tree', :tree }
argument_mismatch(:no_floats) { param 'Float', :n }
def number(n, by = 10) = n * by
def each(list) = list.map { |item| yield item }
def tree(tree) = call_function('flatten', tree)
def no_floats(_) = 'takes whole numbers'
"""


def test_the_first_dispatch_that_fits_is_called(site):
    site.function(DISPATCHES)
    assert site.evaluate("[m::f(1), m::f(2, 2), m::f([1]) |$x| { $x + 1 }, m::f([1, [2]])]") == [10, 4, [2], [1, 2]]


@pytest.mark.parametrize(
    ("call", "words"),
    [("m::f('a')", "cannot take (String)"), ("m::f(1.5)", "takes whole numbers"), ("m::f(-1)", "The result of m::f()")],
)
def test_a_call_that_does_not_fit_is_refused(site, call, words):
    site.function(DISPATCHES)
    assert words in site.error(call)


def test_a_remembered_call_still_runs_its_lambda(site):
    site.function(DISPATCHES)
    for factor in (2, 3, 2):
        assert site.evaluate(f"m::f([1, 2]) |$x| {{ $x * {factor} }}") == [factor, 2 * factor]


def test_break_ends_a_ruby_loop(site):
    site.function("dispatch(:f) { block_param }\ndef f = [].tap { |all| loop { all << yield(all.size) } }")
    assert site.evaluate("m::f() |$n| { if $n == 2 { break() } $n }") == [0, 1]


@pytest.mark.parametrize(
    "value",
    [
        "{1 => [true], [2] => 1.0, 'é' => undef}",
        "default",
        "/a+/",
        "Sensitive('s')",
        "Binary('YQ==')",
        "Integer[1, 2]",
        "File['/a']",
        "Class['c']",
        "Timestamp('2020-01-02')",
        "Timespan(5)",
        "SemVer('1.2.3-a')",
        "SemVerRange('>=1.0.0')",
        "URI('http://example.com/a')",
        "Deferred('f', [1])",
        "Error('no')",
        "-9223372036854775807",
    ],
)
def test_a_value_comes_back_from_ruby_unchanged(site, value):
    site.function("def f(value) = value")
    assert site.evaluate(f"[m::f({value}) == {value}, type(m::f({value})) == type({value})]") == [True, True]


def test_a_binary_string_is_a_string_in_code_and_a_binary_in_the_catalog(site):
    site.function('def f = "ab\\xFF".b')
    assert site.evaluate("[m::f() =~ String, m::f()]") == [True, {"__ptype": "Binary", "__pvalue": "YWL/"}]


def test_an_internal_function_gets_the_scope_of_its_caller(site):
    body = "dispatch(:f) { scope_param }\ndef f(scope) = [scope['x'], closure_scope['x'], scope.resource.title]"
    site.function(body, base=", Puppet::Functions::InternalFunction")
    assert site.evaluate("$c::y", "$x = 1 class c { $x = 2 $y = m::f() } include c") == [2, 1, "C"]


def test_a_function_may_override_call(site):
    site.function("""
        dispatch(:f) { param 'Any', :scope; param 'String', :name }
        def call(scope, *args) = self.class.dispatcher.dispatch(self, scope, [scope, *args])
        def f(scope, name) = scope[name]
    """)
    assert site.evaluate("m::f('kernel')") == "Linux"


def test_functions_can_ask_about_types(site):
    site.write("types/port.pp", "type M::Port = Integer[1, 65535]")
    site.function("""
        def f(value)
          types = Puppet::Pops::Types
          [types::TypeParser.singleton.parse('M::Port').instance?(value), types::TypeCalculator.infer_set(value).to_s]
        end
    """)
    assert site.evaluate("m::f(80)") == [True, "Integer[80, 80]"]
    site.write("types/port.pp", "type M::Port = Integer[1024, 65535]")
    assert site.evaluate("m::f(80)")[0] is False


def test_a_legacy_function_gets_converted_arguments(site):
    site.legacy("old", "return args.inspect")
    assert site.evaluate("old(undef, [undef], /a/, File['/a'])") == '["", [nil], "/a/", File[/a]]'


def test_a_legacy_statement_gives_undef_and_checks_its_arity(site):
    site.legacy("old", "5", "arity: 1")
    assert site.evaluate("[old(1)]") == [None]
    assert "takes 1 arguments, not 2" in site.error("old(1, 2)")


def test_a_call_that_leaves_the_remembered_path_takes_effect_once(site):
    body = (
        "function_create_resources(['notify', {'made' => {}}]); [lookupvar('uptime'), findresource('Notify[made]').ref]"
    )
    site.legacy("make", body)
    for uptime in (1, 2, 1):
        assert site.evaluate("make()", uptime=uptime) == [uptime, "Notify[made]"]


def test_a_hiera_backend_keeps_any_object_for_one_compile(site):
    site.files["hiera.yaml"] = "version: 5\nhierarchy:\n  - name: custom\n    lookup_key: m::f\n"
    site.function("""
        dispatch(:f) { param 'String', :key; param 'Hash', :options; param 'Puppet::LookupContext', :context }
        def f(key, _options, context)
          context.not_found unless key.size == 1
          context.cache(:seen, Set.new) unless context.cache_has_key(:seen)
          context.interpolate("%{facts.kernel} #{(context.cached_value(:seen) << key).size}")
        end
    """)
    for _ in range(2):
        assert site.evaluate("[lookup(a), lookup(b), lookup(none, undef, undef, 0)]") == ["Linux 1", "Linux 2", 0]


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("Puppet::Indirector", "Puppet::Indirector"),
        ("(Puppet::Util.nope rescue 'guess')", "Puppet::Util.nope"),
        ("closure_scope.newscope", "Puppet::Parser::Scope#newscope"),
        ("require 'puppet/application'", "puppet/application"),
        ("require 'facter'; Facter.value(:ec2_metadata)", "Facter.value(:ec2_metadata)"),
        ("Facter.value(:networking)['mtu']", 'Facter.value("networking.mtu")'),
    ],
)
def test_a_missing_piece_of_the_api_fails_by_name(site, code, name):
    site.function(f"def f\n{code}\nend")
    error = site.error("m::f()")
    assert error.startswith("modules/m/lib/puppet/functions/m/f.rb:3:")
    assert name in error.splitlines()[0]


def test_facter_gives_the_names_of_the_compiling_machine_as_a_hash_too(site):
    site.function("def f = Facter.value(:networking)['hostname']")
    assert site.evaluate("m::f()") == os.uname().nodename.partition(".")[0]


def test_requiring_puppet_loads_none_of_it(site):
    site.function(
        "def f = $LOADED_FEATURES.grep(%r{/(puppet|facter)\\.rb}).grep_v(/runtime/)", before="require 'puppet'\n"
    )
    assert site.evaluate("m::f()") == []
