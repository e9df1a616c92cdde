"""Parts of Puppet's Ruby API, with the values that Puppet 7.23 and 8.10 give."""

import pytest

from muster_language.code.settings import Settings

NAMES = "T = Puppet::Pops::Types\nTYPE = ->(text) { T::TypeParser.singleton.parse(text) }\n"
SITE = "class k(String $x = 'a') {} file { '/a': mode => '0600' }"
MODES = "extend(Puppet::Util::SymbolicFileMode)"
LOOKUP = "Puppet::Pops::Lookup.lookup(%s, Puppet::Pops::Lookup::Invocation.new(scope))"
VALUES = {
    "scope.call_function('upcase', 'whole')": "WHOLE",
    "scope.call_function('flatten', false)": [False],
    "[scope.respond_to?(:newscope), scope.respond_to?(:nonesuch)]": [True, False],
    "scope.with_local_scope('q' => 1) { scope['q'] }.then { |q| [q, scope.exist?('q')] }": [1, False],
    "scope.find_hostclass('k').then { |k| [k.arguments.keys, k.argument_types['x'].to_s, k.line] }": [
        ["x"],
        "String",
        1,
    ],
    "scope.findresource('File[/a]').then { |r| [r.builtin_type?, r.uniqueness_key] }": [True, ["/a"]],
    "scope.catalog.container_of(scope.findresource('File[/a]')).to_s": "Class[main]",
    "scope.compiler.node.parameters['kernel']": "Linux",
    "Puppet::Parser::TemplateWrapper.new(scope).result('<%= @kernel %>')": "Linux",
    "Puppet::Pops::Parser::EvaluatingParser.new.evaluate_string(scope, '$kernel.size')": 5,
    "Puppet.lookup(:bolt_inventory) { 'unset' }": "unset",
    "Puppet.override(mine: 3) { Puppet.lookup(:mine) }": 3,
    "Puppet.lookup(:loaders).private_environment_loader.load(:function, 'upcase').call(scope, 'a')": "A",
    "Puppet.lookup(:loaders).private_environment_loader.load(:type, 'm::none')": None,
    "Puppet.runtime[:facter].value(:kernel)": "Linux",
    "Puppet::ParseError.new('a', 'f.pp', 3).message": "a (file: f.pp, line: 3)",
    "Puppet::Type.type(:service).validproperties.sort.map(&:to_s)": ["enable", "ensure", "flags", "logonaccount"],
    "Puppet::Util.uri_encode('a b/é?c=d e#f')": "a%20b/%C3%A9?c=d%20e%23f",
    f"%w[u=rw,g=r u+s,o+t u=r+w-r].map {{ |mode| {MODES}.symbolic_mode_to_int(mode) }}": [0o640, 0o5000, 0o200],
    f"%w[g=u go-w +X].map {{ |mode| {MODES}.symbolic_mode_to_int(mode, 0o4764) }}": [0o4774, 0o4744, 0o4775],
    f"['0644', 'u=q', '999'].map {{ |mode| {MODES}.valid_symbolic_mode?(mode) }}": [True, False, False],
    "TYPE['M::Size'].then { |type| [type.name, type.each.to_a] }": ["M::Size", ["l", "m", "s"]],
    "TYPE['Integer[1, 3]'].then { |type| [type.from, type.size, type.each.to_a] }": [1, 3, [1, 2, 3]],
    "TYPE['Hash[String, Optional[Integer]]'].value_type.optional_type.to_s": "Integer",
    "TYPE['Struct[{Optional[b] => Float}]'].map { |it| [it.name, it.value_type.to_s] }": [["b", "Float"]],
    'T::PArrayType.new(T::TypeFactory.enum("it\'s")).instance?(["it\'s"])': True,
    "T::TypeFactory.struct('a' => T::TypeFactory.range(1, :default)).to_s": "Struct[{'a' => Integer[1]}]",
    "Puppet::Pops::Time::Timespan.from_hash('days' => 1, 'hours' => 2).then { |span| (span * 2).total_hours }": 52,
    "Puppet::Pops::MergeStrategy.strategy(:deep).merge({ 'a' => [1] }, { 'a' => [2] })": {"a": [2, 1]},
    LOOKUP % "'none', nil, 4, true, 'unique'": 4,
    "(SemanticPuppet::VersionRange.parse('what') rescue $!.class.name)": "ArgumentError",
    "(call_function('lookup', 'none') rescue $!.class.name)": "Puppet::DataBinding::LookupError",
    "(call_function('nonesuch') rescue $!.class.name)": "ArgumentError",
    "(call_function('upcase') rescue $!.class.name)": "ArgumentError",
    "(call_function('m::raises') rescue $!.class.name)": "KeyError",
    "require('uri/generic').then { URI.parse('http://a/b').path }": "/b",
}


@pytest.mark.parametrize("code", VALUES)
def test_the_api_gives_puppets_value(site, code):
    site.write("types/size.pp", "type M::Size = Enum['s', 'l', 'm']")
    site.function("def raises = {}.fetch(:a)", "raises")
    site.internal(code, before=NAMES)
    assert site.evaluate("m::f()", SITE) == VALUES[code]


def test_ruby_sees_the_version_of_each_environment(site):
    site.function("def f = [Puppet.version, Puppet[:strict].inspect, defined?(PSON), {}.respond_to?(:to_pson)]")
    seen = {7: ["7.23.0", ":warning", "constant", True], 8: ["8.10.0", ":error", None, False]}
    for version in (7, 8, 7):
        site.settings = Settings(puppet=version)
        assert site.evaluate("m::f()") == seen[version]


def test_ruby_may_relax_strictness_for_a_moment(site):
    site.settings = Settings(puppet=8)
    site.internal("scope['nowhere']")
    assert "Unknown variable $nowhere" in site.error("m::f()")
    site.internal("Puppet[:strict] = :off; scope['nowhere'].tap { Puppet[:strict] = :error }")
    assert site.evaluate("m::f()") is None


def test_a_function_may_have_its_own_initialize(site):
    site.function("def initialize(scope, loader)\n super\n @word = 'hello'\nend\ndef f = @word")
    assert site.evaluate("m::f()") == "hello"


def test_a_legacy_file_may_define_a_second_function(site):
    site.write(
        "lib/puppet/parser/functions/outer.rb",
        """
        module Puppet::Parser::Functions
          newfunction(:'m::inner', type: :rvalue) { |args| args[0] * 2 }
          newfunction(:outer, type: :rvalue) { |args| call_function('m::inner', args) }
        end
        """,
    )
    for _ in range(2):
        assert site.evaluate("[outer(1), m::inner(2)]") == [2, 4]


def test_scopes_lead_up_to_the_top(site):
    site.internal("Enumerator.produce(scope, &:parent).take_while(&:itself).map(&:to_s)")
    code = "define d { notify { 'v': message => m::f() } } class c { d { 'x': } } node default { include c }"
    assert site.parameters(code)["Notify[v]"]["message"] == [
        "Scope(D[x])",
        "Scope(Class[C])",
        "Scope(Node[default])",
        "Scope(Class[main])",
    ]


def test_a_template_finds_its_neighbour_in_each_snapshot(site):
    for text in ("one", "two"):
        site.template(text, "footer")
        assert site.render("<%= scope.call_function('template', [File.dirname(__FILE__) + '/footer.erb']) %>") == text


def test_the_stack_has_whole_paths_which_count_as_read_only_if_they_have_an_effect(site):
    site.internal("Puppet.warning(Puppet::Pops::PuppetStack.top_of_stack.first); nil")
    site.evaluate("m::f()")
    assert "root" not in repr(site.reads)
    site.internal("Puppet::Pops::PuppetStack.top_of_stack")
    assert site.evaluate("m::f()") == [f"{site.folder}/2/manifests/site.pp", 2]
    assert "root" in repr(site.reads)


def test_a_provider_knows_its_name_and_its_type(site):
    site.write(
        "lib/puppet/type/lamp.rb",
        """
        class Described < Puppet::Provider
          def self.attribute = "#{name}_#{resource_type.name}"
        end
        type = Puppet::Type.newtype(:lamp) { newparam(:name) }
        type.newparam(type.provide(:plain, parent: Described) {}.attribute)
        """,
    )
    assert site.parameters("lamp { 'a': plain_lamp => 1 }")["Lamp[a]"] == {"plain_lamp": 1}


def test_a_type_may_call_a_class_method_of_its_provider(site):
    site.write(
        "lib/puppet/type/lamp.rb",
        """
        type = Puppet::Type.newtype(:lamp) { newparam(:name) }
        provider = type.provide(:plain) { def self.extra = :colour }
        type.newparam(provider.extra, parent: Puppet::Type::File::ParameterSource)
        """,
    )
    assert site.parameters("lamp { 'a': colour => 'red' }")["Lamp[a]"] == {"colour": "red"}
