import pytest

from muster_language.errors import PuppetError
from tests.support.applying import statuses


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("Deferred('join', [['a', Deferred('upcase', ['b'])], '-'])", "a-B"),
        ("Deferred('$facts', ['os', 'family'])", "Debian"),
        ("Deferred('inline_epp', ['<%= $x %>!', {'x' => Deferred('upcase', ['a'])}])", "A!"),
        ("Deferred('m::puppet', ['a'])", "puppet a"),
        ("Deferred('m::python', ['a'])", "python a"),
        ("Deferred('m::ruby', ['a'])", "ruby a"),
        (
            "Deferred('sprintf', ['%s', Deferred('m::later', [])])",
            "Deferred({'name' => 'fail', 'arguments' => ['no']})",
        ),
        ("Deferred('muster::resolve', [Deferred('new', [Deferred, 'upcase', ['a']])])", "A"),
        ("muster::resolve(Deferred('upcase', ['now']))", "NOW"),
        ("muster::defer('upcase', ['a'], M::Word)", "A"),
        ("Deferred('join', [Deferred('muster::eval', ['[$n + 1, $facts[kernel]]', {'n' => 1}])])", "2Linux"),
        ("Deferred('join', [muster::defer('map', [Deferred('split', ['a,b', ','])]) |$x| { \"${x}${top}\" }])", "aTbT"),
        ("muster::defer('with', [], String) || { [$c::value, $::top, $facts['kernel']].join }", "CTLinux"),
    ],
)
def test_calls_are_made_on_the_agent(site, value, text):
    site.module(
        {
            "m/functions/puppet.pp": 'function m::puppet($x) { "puppet ${x}" }',
            "m/functions/later.pp": "function m::later() { Deferred('fail', ['no']) }",
            "m/types/word.pp": "type M::Word = String[1]",
            "m/lib/muster/functions/python.py": "def python(x):\n    return 'python ' + x\n",
            "m/lib/puppet/functions/m/ruby.rb": "Puppet::Functions.create_function(:'m::ruby') do\n"
            "def ruby(x) 'ruby ' + x end\nend",
        }
    )
    report = site.apply(f"$top = 'T' class c {{ $value = 'C' }} include c file {{ '@/f': content => {value} }}")
    assert report.error is None
    assert site.text("f") == text


def test_a_result_of_the_wrong_type_stops_the_run(site):
    report = site.apply("file { '@/f': content => muster::defer('length', ['abc'], String) }")
    assert "deferred length expects a String" in report.error


def test_a_lambda_takes_along_only_the_variables_that_it_uses(site):
    catalog = site.compile(
        "$a = 'used' $b = 'private' notify { 'n': message => muster::defer('with', [1]) |$b| { $a } }"
    )
    assert "used" in str(catalog.catalog)
    assert "private" not in str(catalog.catalog)


def test_eval_defines_nothing(site):
    with pytest.raises(PuppetError, match="Nothing can be defined"):
        site.compile("muster::eval('class c {}')")


READ = "file { '@/a': content => 'new' } -> file { '@/b': content => Deferred('file', ['@/a']) }"


@pytest.mark.parametrize(("lazy", "text"), [(False, "old"), (True, "new")])
def test_calls_are_made_before_the_run_or_at_the_resources_turn(site, lazy, text):
    site.files({"a": "old"})
    site.apply(READ, lazy_deferred=lazy)
    assert site.text("b") == text


def test_a_failed_call_stops_an_eager_run_but_only_its_own_resource_in_a_lazy_one(site):
    code = "notify { 'a': } notify { 'b': message => Deferred('fail', ['no']) }"
    assert site.apply(code).exit_code == 1
    assert statuses(site.apply(code, lazy_deferred=True)) == {"Notify[a]": "changed", "Notify[b]": "failed"}


def test_a_lazy_resource_keeps_its_automatic_relationships(site):
    code = "file { '@/d/f': content => Deferred('upcase', ['a']) } file { '@/d': ensure => directory }"
    site.apply(code, lazy_deferred=True)
    assert site.text("d/f") == "A"


def test_a_lazy_run_never_tidies_by_half_of_the_parameters(site):
    site.files({"a.tmp": "", "precious": ""})
    site.apply("tidy { '@': recurse => true, matches => Deferred('downcase', ['*.TMP']) }", lazy_deferred=True)
    assert site.names() == ["precious"]
