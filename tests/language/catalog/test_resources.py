import pytest

from tests.support.catalogs import by_reference, compiled, message, parameters, refusal


def test_the_namevar_is_left_out_when_it_is_the_title():
    code = "file { '/a': path => '/a'; '/b//': ; 'c': name => '/c' } package { 'vim': name => 'vim' }"
    expected = {"File[/a]": {}, "File[/b//]": {"path": "/b"}, "File[c]": {"path": "/c"}, "Package[vim]": {}}
    assert parameters(code) == expected


def test_a_default_body_and_a_splat_fill_in_attributes():
    code = "file { default: * => { 'mode' => '1', 'owner' => 'a' }; '/x': owner => undef }"
    assert parameters(code) == {"File[/x]": {"mode": "1"}}


def test_defaults_pass_to_what_a_scope_declares_and_includes():
    code = """
    class inner { File { mode => '2' } file { '/inner': } }
    class outer { File { mode => '1', owner => 'o' } include inner }
    include outer
    file { '/top': }
    """
    found = parameters(code)
    assert (found["File[/inner]"], found["File[/top]"]) == ({"mode": "2", "owner": "o"}, {})


def test_a_subclass_replaces_removes_and_appends():
    code = """
    class a { user { 'u': groups => 'x', shell => 'sh', uid => 1 } }
    class b inherits a { User['u'] { groups +> ['y'], shell => undef, uid => 2 } }
    include b
    """
    assert parameters(code)["User[u]"] == {"groups": ["x", "y"], "uid": 2}


def test_tags_come_from_the_type_title_and_containers():
    code = "define a::d { notify { 'X': tag => 'p::q' } } class c { tag 'T' a::d { 'not a tag': } } include c"
    tags = by_reference(compiled(code))["Notify[X]"]["tags"]
    assert sorted(tags) == ["a", "a::d", "c", "class", "d", "notify", "p", "p::q", "q", "t", "x"]


def test_metaparameters_pass_down_from_a_define():
    assert parameters("define d { notify { 'n': } } d { 'x': noop => true }")["Notify[n]"] == {"noop": True}


def test_a_sensitive_attribute_is_unwrapped_and_listed():
    resource = by_reference(compiled("file { '/a': content => Sensitive('pw') }"))["File[/a]"]
    assert (resource["parameters"], resource["sensitive_parameters"]) == ({"content": "pw"}, ["content"])


def test_attributes_can_be_read_through_a_reference():
    code = "file { 'a': path => '/a', mode => '1' } notify { 'it': message => File['/a/']['mode', 'owner'] }"
    assert message(code) == ["1", None]


def test_create_resources_merges_defaults_and_can_be_virtual():
    code = """
    create_resources('@user', { 'a' => { 'uid' => 1 }, 'b' => {} }, { 'uid' => 9, 'shell' => 'sh' })
    realize User['a']
    """
    assert parameters(code) == {"User[a]": {"uid": 1, "shell": "sh"}}


def test_a_number_that_create_resources_takes_for_a_title_stays_a_number():
    code = "define d { notify { 'it': message => [$title, $name] } } create_resources('d', { 80 => {} })"
    found = by_reference(compiled(code))
    assert (found["D[80]"]["tags"], found["D[80]"]["parameters"]) == (["d", "class"], {"name": "80"})
    assert found["Notify[it]"]["parameters"] == {"message": [80, 80]}


def test_arrows_chain_in_both_directions():
    found = parameters("notify { ['a', 'b', 'c']: } Notify['a'] -> Notify['b'] <~ Notify['c']")
    assert found == {"Notify[a]": {"before": ["Notify[b]"]}, "Notify[b]": {}, "Notify[c]": {"notify": ["Notify[b]"]}}


def test_resources_declared_together_share_an_arrow_but_the_variable_is_untouched():
    code = """
    $later = [Notify['it']]
    notify { ['a', 'b']: before => $later }
    Notify['a'] -> Notify['d']
    notify { 'd': ; 'it': message => $later }
    """
    found = parameters(code)
    assert found["Notify[b]"] == {"before": ["Notify[it]", "Notify[d]"]}
    assert found["Notify[it]"] == {"message": ["Notify[it]"]}


def test_a_missing_dependency_is_shown_with_the_likely_one():
    code = "package { 'nginx': }\nservice { 'nginx':\n  require => Package['ngnix'],\n}"
    assert refusal(code).splitlines() == [
        "manifests/site.pp:3:3: Service[nginx] requires Package[ngnix], which is not declared",
        "    3 |   require => Package['ngnix'],",
        "      |   ^^^^^^^",
        "Did you mean Package[nginx] (manifests/site.pp:1)?",
    ]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("notify { 'a': }\nnotify { 'a': }", "site.pp:2:1: Notify[a] is already declared at manifests/site.pp:1:1"),
        ("file { 'a': path => '/x' } file { '/x/': }", "File[/x/] is the same thing as File[a]"),
        ("package { 'a': name => 'x' } package { 'x': }", "the same thing"),
        ("file { '/a': onwer => 'x' }", "Did you mean owner?"),
        ("file { '/a': mode => 1, mode => 2 }", "set twice"),
        ("file { '/a': mode => 1, * => { 'mode' => 2 } }", "set twice"),
        ("notify { 1: }", "A title must be a String"),
        ("notify { 'a': tag => 'two words' }", "cannot be a tag"),
        ("stage { 's': } notify { 'a': stage => 's' }", "Only a class can be put in a stage"),
        ("File { mode => 1 } File { mode => 2 }", "already has a default"),
        ("file { '/a': mode => 1 } File['/a'] { mode => 2 }", "already has a value for 'mode'"),
        ("class a { file { '/a': } } include a File['/a'] { mode => 1 }", "Only the class that declares"),
        ("File['/a'] { mode => 1 }", "overridden but never declared"),
        ("notify { 'a': } Notify['a'] -> Notify['b']", "Notify[b], which is not declared"),
        ("notify { 'a': require => 'b' }", "needs a reference"),
        ("realize User['a']", "realized but never declared"),
    ],
)
def test_refuses(code, cause):
    assert cause in refusal(code)
