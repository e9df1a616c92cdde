import pytest

from muster_language.code.settings import Settings
from muster_language.errors import PuppetError
from muster_language.values import Sensitive
from tests.support.repos import FACTS

MODULE = """
    version: 5
    hierarchy: [{name: Common, path: common.yaml}]
    default_hierarchy: [{name: Defaults, path: defaults.yaml}]
"""


def module(common, defaults=""):
    return {
        "modules/m/hiera.yaml": MODULE,
        "modules/m/data/common.yaml": common,
        "modules/m/data/defaults.yaml": defaults,
    }


def test_the_three_layers_are_searched_in_order(repo):
    files = module("m::k: [module]") | {"global/hiera.yaml": "version: 5", "global/data/common.yaml": "m::k: [global]"}
    code = repo(files, Settings(hiera_config="global/hiera.yaml"), low="m::k: [environment]")
    assert code.lookup("m::k", "unique") == ["global", "environment", "module"]


def test_a_module_answers_only_its_own_keys(repo):
    assert repo(module("other::k: 1")).lookup("other::k") == "not found"


def test_the_default_hierarchy_is_a_last_resort_that_is_never_merged_in(repo):
    code = repo(module("m::a: [1]", "m::a: [2]\nm::b: [2]"))
    assert [code.lookup("m::a", "unique"), code.lookup("m::b")] == [[1], [2]]


@pytest.mark.parametrize(
    ("key", "value"),
    [("h.l.1", "b"), ("h.l.2", "not found"), ("h.1", "int"), ("h.'1'", "text"), ("'a.b'", 3), ("h.n.x", "not found")],
)
def test_a_dotted_key_reaches_inside(repo, key, value):
    assert repo(high="h: {l: [a, b], 1: int, '1': text, n: ~}\na.b: 3").lookup(key) == value


def test_lookup_options_choose_by_name_and_then_by_pattern(repo):
    options = "lookup_options: {'^p': {merge: unique}, p2: {merge: first}, secret: {convert_to: Sensitive}}\n"
    code = repo(high=options + "p1: [1]\np2: [1]\nsecret: s", low="p1: [2]\np2: [2]")
    assert [code.lookup(key) for key in ("p1", "p2", "secret")] == [[1, 2], [1], Sensitive("s")]
    assert code.lookup("p1", "first") == [1]
    assert code.lookup("lookup_options") == "not found"


def test_the_environment_overrules_a_modules_lookup_options(repo):
    files = module("lookup_options: {m::a: {merge: unique}, m::b: {merge: unique}}\nm::a: [2]\nm::b: [2]")
    code = repo(files, high="lookup_options: {m::a: {merge: first}}\nm::a: [1]\nm::b: [1]")
    assert [code.lookup("m::a"), code.lookup("m::b")] == [[1], [1, 2]]


def test_a_module_cannot_set_options_for_other_keys(repo):
    with pytest.raises(PuppetError, match="does not start with m::"):
        repo(module("lookup_options: {'^.*': {merge: deep}}")).lookup("m::a")


@pytest.mark.parametrize(("value", "message"), [(":name", "Ruby symbol :name"), ("{on: 1}", "put quotes around keys")])
def test_a_value_that_puppet_cannot_hold_fails_only_its_own_key(repo, value, message):
    code = repo(high=f"good: 1\nbad: {value}")
    assert code.lookup("good") == 1
    with pytest.raises(PuppetError, match=f"high.yaml:2:1: .*{message}"):
        code.lookup("bad")


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("lookup(['absent', 'k'])", 1),
        ("lookup({name => 'absent', default_value => undef})", None),
        ("lookup('absent') |$key| { $key }", "absent"),
        ("lookup('null', undef, undef, 2)", None),
        ("lookup(['absent', 'k'], {override => {k => 5}, default_values_hash => {absent => 6}})", 5),
        ("lookup('text', {override => {x => 9}})", "v9"),
        (
            "[hiera('k'), hiera_array('k'), hiera_hash('absent', {}), hiera('absent') |$key| { $key }]",
            [1, [1, 2], {}, "absent"],
        ),
    ],
)
def test_each_form_of_call_works(repo, code, value):
    assert repo(high="k: 1\n'null': ~\ntext: 'v%{x}'", low="k: 2").evaluate(code) == value


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("lookup('ntp::server')", "Did you mean ntp::servers?"),
        ("lookup('ntp::servers', String)", "expects a String"),
        ("lookup('absent', String, undef, 1)", "The default of this lookup expects a String"),
        ("lookup('absent', {defaultvalue => 1})", "Did you mean default_value?"),
        ("lookup('a..b')", "misplaced dot"),
    ],
)
def test_a_failed_lookup_says_why(repo, code, message):
    with pytest.raises(PuppetError, match=message):
        repo(high="ntp::servers: []").evaluate(code)


def test_hiera_include_declares_classes_whose_parameters_come_from_data(repo):
    site = {"manifests/site.pp": "class a($p) {} class b($p = 2) {} hiera_include('classes')"}
    resources = repo(site, high="classes: [a]\na::p: 1", low="classes: b\nb::p: ~").compile().catalog["resources"]
    assert [(each["title"], each["parameters"]) for each in resources[-2:]] == [("A", {"p": 1}), ("B", {"p": 2})]


def test_the_read_set_has_only_the_facts_and_files_that_were_used_in_each_compile(repo):
    hierarchy = "version: 5\nhierarchy: [{name: A, paths: ['%{facts.os.family}.yaml', absent.yaml]}]"
    files = {"hiera.yaml": hierarchy, "manifests/site.pp": "notice(lookup('k', undef, undef, 'none'))"}
    code = repo(files, Debian="k: '%{os.release.major}'\nunused: '%{uptime}'")
    first, second = code.compile(), code.compile()
    assert first.reads.facts == {("os", "family"), ("os", "release", "major")}
    assert {("file", "data/Debian.yaml"), ("file", "data/absent.yaml"), ("file", "hiera.yaml")} <= first.reads.files
    assert ("root", ".") not in first.reads.files
    assert first.reads == second.reads
    other = code.compile(FACTS | {"os": {"family": "RedHat"}})
    assert ("file", "data/Debian.yaml") not in other.reads.files
    assert other.messages[-1].text.endswith("none")


@pytest.mark.parametrize("level", ["path: own.yaml", "glob: 'o*.yaml'"])
def test_a_datadir_in_the_servers_folder_of_this_environment_is_the_codes(repo, level):
    datadir = "/etc/puppetlabs/code/environments/%{environment}/hieradata"
    config = f"{{version: 5, hierarchy: [{{name: Own, datadir: '{datadir}', data_hash: yaml_data, {level}}}]}}"
    code = repo({"global.yaml": config, "hieradata/own.yaml": "k: own"}, Settings("test", hiera_config="global.yaml"))
    assert code.lookup("k") == "own"


def test_a_key_outside_its_modules_namespace_is_warned_of_in_each_compile(repo):
    code = repo(module("m::k: 1\nother::k: 2\nlookup_options: {}") | {"manifests/site.pp": "lookup('m::k')"})
    for _ in range(2):
        ((level, text),) = code.compile().messages
        assert (level, text.endswith("common.yaml: a module's keys must start with m::, unlike other::k")) == (
            "warning",
            True,
        )
