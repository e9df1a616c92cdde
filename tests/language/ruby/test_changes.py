"""What Ruby does to scopes, resources, the catalog and Puppet's classes takes effect, or fails with its name."""

import pytest

FILE = "$list = ['a'] file { '/a': content => \"x${list}\", owner => 'o', ignore => $list }"
GIVEN = {"content": "x[a]", "owner": "o", "ignore": ["a"]}


@pytest.mark.parametrize(
    ("code", "changed"),
    [
        ("file[:mode] = '0600'", {"mode": "0600"}),
        ("file[:content] << 'y'", {"content": "x[a]y"}),
        ("file[:ignore] << 'b'", {"ignore": ["a", "b"]}),
        ("file.to_hash[:ignore].clear", {"ignore": []}),
        ("file.parameters[:owner].value = 'p'", {"owner": "p"}),
        ("file.parameters.delete(:owner)", {"owner": None}),
        ("file[:ignore] = list = []; list << 'late'", {"ignore": ["late"]}),
        ("file.set_parameter('require', Puppet::Resource.new('Stage', 'main'))", {"require": "Stage[main]"}),
    ],
)
def test_a_change_to_a_resource_reaches_the_catalog(site, code, changed):
    site.internal(f"file = scope.findresource('File[/a]'); {code}; nil")
    for _ in range(2):
        found = site.parameters(FILE + " m::f() notify { 'list': message => $list }")
        assert found["File[/a]"] == {name: value for name, value in (GIVEN | changed).items() if value is not None}
        assert found["Notify[list]"] == {"message": ["a"]}


def test_a_function_that_is_called_meanwhile_sees_the_change(site):
    site.internal("scope.findresource('File[/a]').parameters[:owner].value = 'p'; call_function('m::owner')")
    site.write("functions/owner.pp", "function m::owner() { File['/a']['owner'] }")
    assert site.evaluate("m::f()", FILE) == "p"


def test_parameters_that_are_kept_cannot_be_changed_by_a_later_call(site):
    site.internal("@kept ? @kept.delete(:owner) : @kept = scope.findresource('File[/a]').parameters; nil")
    assert "cannot change a Hash that is frozen" in site.error("[m::f(), m::f()]", FILE)


def test_a_later_change_to_a_kept_value_is_refused_only_if_code_can_see_it(site):
    site.function("def f(list) = (@first ||= list).push(0).size")
    assert site.evaluate("[m::f([1]), m::f([])]") == [2, 3]
    assert "Ruby changes $list in place" in site.error("[m::f($list), m::f([])]", "$list = [1]")


@pytest.mark.parametrize("source", ["call_function('getvar', 'table')", "yield"])
def test_a_change_to_the_result_of_a_function_or_lambda_reaches_the_variable(site, source):
    site.function(f"dispatch(:f) {{ block_param }}\ndef f = {source}.then {{ |it| it['a'] << 2; it['b'] << 'y' }}")
    for _ in range(3):
        assert site.evaluate("$table", "$table = {a => [1], b => 'x'} m::f() || { $table }") == {"a": [1, 2], "b": "xy"}


def test_a_change_to_a_string_from_a_function_is_refused_only_if_code_can_see_it(site):
    site.function("def f(name, argument) = call_function(name, argument) << '!'")
    assert site.evaluate("[m::f(upcase, $word), m::f(join, []), $none]", "$word = ab $none = ''") == ["AB!", "!", ""]
    error = site.error("m::f(getvar, 'c::word')", "class c { $word = ab } include c")
    assert "Ruby changes in place the string that getvar() gave it, which $c::word holds" in error


def test_an_adapter_lasts_for_one_compile(site):
    adapter = "class Tally < Puppet::Pops::Adaptable::Adapter\n def up = @count = @count.to_i + 1\nend\n"
    site.internal("Tally.adapt(scope.compiler).up", before=adapter)
    for _ in range(2):
        assert site.evaluate("[m::f(), m::f()]") == [1, 2]


def test_ruby_adds_resources(site):
    site.internal("""
        made = %w[file d].map { |type| Puppet::Parser::Resource.new(type, '/b', scope: scope) }
        made.first[:mode] = '0600'
        made.each { |resource| scope.compiler.add_resource(scope, resource) }
    """)
    code = "define d { notify { $title: } } class c { File { owner => 'o' } m::f() } include c"
    assert site.parameters(code)["File[/b]"] == {"owner": "o", "mode": "0600"}
    edges = site.compile(code).catalog["edges"]
    assert {"source": "Class[C]", "target": "File[/b]"} in edges
    assert {"source": "D[/b]", "target": "Notify[/b]"} in edges


def test_ruby_removes_resources(site):
    site.internal("""
        %w[File[/a] D[x]].map { |ref| scope.findresource(ref) }.each do |resource|
          scope.catalog.remove_resource(resource)
          scope.compiler.resources.delete(resource)
        end
    """)
    found = site.parameters(FILE + " define d { fail('ran') } d { 'x': } m::f() file { '/a': mode => '0600' }")
    assert found["File[/a]"] == {"mode": "0600"}
    assert "D[x]" not in found


def test_ruby_realizes_and_tags(site):
    site.internal("scope.findresource('File[/a]').then { |file| file.virtual = false; file.tag('seen') }")
    assert "seen" in site.compile("@file { '/a': } m::f()").catalog["resources"][-1]["tags"]


def test_ruby_sets_a_resource_default(site):
    site.internal("scope.define_settings('File', Puppet::Parser::Resource::Param.new(name: :mode, value: '0600')); 1")
    found = site.parameters("class c { m::f() file { '/a': } } include c file { '/b': }")
    assert (found["File[/a]"], found["File[/b]"]) == ({"mode": "0600"}, {})


@pytest.mark.parametrize(
    "holder", ["scope", "scope.catalog", "scope.compiler", "scope.resource", "scope.source", "scope.compiler.node"]
)
def test_what_ruby_keeps_on_an_object_lasts_for_one_compile(site, holder):
    site.internal(f"{holder}.instance_eval {{ @count = @count.to_i + 1 }}")
    for _ in range(2):
        assert site.evaluate("[m::f(), m::f()]") == [1, 2]


def test_a_singleton_method_is_there_for_other_functions(site):
    site.function("def g = closure_scope.catalog.then { |it| it.respond_to?(:store) && it.store }", "g")
    site.internal("scope.catalog.define_singleton_method(:store) { 7 }; call_function('m::g')")
    for _ in range(2):
        assert site.evaluate("[m::g(), m::f(), m::g()]") == [False, 7, 7]


def test_a_scope_that_is_kept_stays_that_of_its_first_caller(site):
    site.internal("(@first ||= scope)['x']")
    classes = "class a { $x = 'a' $seen = m::f() } class b { $x = 'b' $seen = m::f() } include a, b"
    assert site.evaluate("[$a::seen, $b::seen]", classes) == ["a", "a"]


def test_a_change_in_place_reaches_the_variable(site):
    site.function("def f(text) = text.upcase! && closure_scope.to_hash.each { |name, it| it << 2 if name == 'l' } && 0")
    assert site.evaluate("[m::f($s), $s, $l]", '$l = [1] $s = "a${l}"') == [0, "A[1]", [1, 2]]


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("def scope.lookupvar(*) = 1", "Puppet::Parser::Scope#lookupvar"),
        ("scope.resource.define_singleton_method(:finish) {}", "Puppet::Parser::Resource#finish"),
        ("scope.catalog.extend(Module.new { def add_resource(*) = nil })", "Puppet::Resource::Catalog#add_resource"),
        ("scope.resource.instance_variable_set(:@virtual, true)", "@virtual of Puppet::Parser::Resource"),
        ("scope.catalog.instance_variable_get(:@classes) << 'a'", "@classes of Puppet::Resource::Catalog"),
        ("scope.class.class_eval { def lookupdefaults(*) = {} }", "Puppet::Parser::Scope#lookupdefaults"),
        ("Puppet::Parser::Compiler.prepend(Module.new { def compile = 1 })", "Puppet::Parser::Compiler#compile"),
        ("eval 'class Puppet::Pops::Evaluator::EvaluatorImpl; def add = 1; end'", "EvaluatorImpl#add"),
        ("Puppet::Util::Package.define_singleton_method(:versioncmp) { 0 }", "Puppet::Util::Package.versioncmp"),
        ("begin; def scope.setvar = 1; rescue Exception; end", "Puppet::Parser::Scope#setvar"),
        ("scope.compiler.resources.pop", "Puppet::Parser::Compiler#resources"),
        ("scope.compiler.node.parameters['a'] = 1", "frozen"),
        ("def (Puppet.settings).value(*) = 1", "frozen"),
        ("Puppet[:strict] = :error", "Puppet[:strict]"),
    ],
)
def test_a_change_that_the_compiler_cannot_follow_fails_by_name(site, code, name):
    site.internal(code + "; nil")
    assert name in site.error("m::f()").splitlines()[0]
    assert site.render("<%= scope['kernel'] %>") == "Linux"


def test_a_helper_added_to_puppets_class_works_and_does_not_reach_the_next_node(site):
    site.function("def f = closure_scope.shout", before="class Puppet::Parser::Scope; def shout = 'HI'; end\n")
    assert site.evaluate("m::f()") == "HI"
    assert site.render("<%= scope.respond_to?(:shout) %>") == "false"


@pytest.mark.parametrize(
    "declaration", ["class { 'c': options => $given }", "include c", "d { 'c': options => $given }"]
)
def test_a_change_to_the_variable_of_a_parameter_reaches_the_parameter(site, declaration):
    site.function("def f(options) = options['deep'][0].delete('drop')")
    value = "{'deep' => [{'keep' => 1, 'drop' => 2}]}"
    code = f"class c($options = {value}) {{ m::f($options) }} define d($options) {{ m::f($options) }} $given = {value}"
    for _ in range(2):
        found = site.parameters(f"{code} {declaration}")
        assert (found.get("D[c]") or found["Class[C]"]) == {"options": {"deep": [{"keep": 1}]}}
