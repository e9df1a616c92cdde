import json
import tomllib
from pathlib import Path

import pytest

from muster_language.code.node import Node
from muster_language.code.settings import Settings
from muster_language.code.tree import FolderTree
from muster_language.compiler import Compiler
from muster_language.errors import PuppetError
from muster_language.validation.files import validate_files
from tests.support.repos import write_files

CASES = tomllib.loads(Path(__file__).with_name("versions.toml").read_text())
NODE = Node("foo.example.com", {"kernel": "Linux", "networking": {"fqdn": "foo.example.com"}})
ANSWERS = [
    pytest.param(case, puppet, answer, id=f"{puppet}: {name}")
    for name, case in CASES.items()
    for puppet in (7, 8)
    if (answer := case.get(str(puppet), case.get("both")))
]


@pytest.fixture(scope="module")
def compiler():
    with Compiler() as compiler:
        yield compiler


@pytest.fixture
def compile_site(compiler, tmp_path):
    def compile_site(code, files=None, node=NODE, **settings):
        files = {"manifests/site.pp": code, **(files or {})}
        encoded = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
        folder = write_files(tmp_path / "production", encoded)
        return compiler.environment(FolderTree(folder), Settings(**settings)).compile(node)

    return compile_site


def resources(compiled):
    return {
        f"{each['type']}[{each['title']}]": each.get("parameters", {}) for each in compiled.catalog["resources"][3:]
    }


def message(compiled):
    return compiled.catalog["resources"][-1]["parameters"]["message"]


@pytest.mark.parametrize(("case", "puppet", "answer"), ANSWERS)
def test_each_version_gives_what_that_puppet_gives(compile_site, case, puppet, answer):
    if answer == "refused":
        with pytest.raises(PuppetError):
            compile_site(case["code"], case.get("files"), puppet=puppet)
    else:
        assert resources(compile_site(case["code"], case.get("files"), puppet=puppet)) == json.loads(answer)


def test_a_module_that_is_left_out_is_explained(compile_site):
    files = {"modules/m/manifests/init.pp": "class m { }", "modules/m/metadata.json": '{"name": "a-m", "version": "1"}'}
    with pytest.raises(PuppetError, match=r"left out: modules/m/metadata\.json has no source and no author"):
        compile_site("include m", files, puppet=8)


def test_validation_warns_of_what_puppet_8_would_not_load(compiler, tmp_path):
    files = {"modules/m/metadata.json": "{", "modules/n/manifests/init.pp": "class n { $h = { a => 1, a => 2 } }"}
    tree = FolderTree(write_files(tmp_path, files))
    as_7, as_8 = (validate_files(compiler.environment(tree, Settings(puppet=puppet))) for puppet in (7, 8))
    assert (as_7.warnings, as_8.errors) == ([], [])
    assert ["module m is left out" in as_8.warnings[0], "in this hash twice" in as_8.warnings[1]] == [True, True]


def test_regsubst_keeps_a_secret_as_openvox_does(compile_site):
    code = "notify { 'r': message => regsubst([Sensitive('a-a'), 'a'], /a/, 'b', 'G') }"
    assert message(compile_site(code, puppet=8)) == [{"__ptype": "Sensitive", "__pvalue": "b-b"}, "b"]
    with pytest.raises(PuppetError, match="only in OpenVox 8"):
        compile_site(code, puppet=7)


@pytest.mark.parametrize("puppet", [7, 8])
def test_regsubst_of_plain_strings_still_refuses_bad_arguments(compile_site, puppet):
    with pytest.raises(PuppetError, match="argument 2 expects"):
        compile_site("notice(regsubst(['a'], 1, 'b'))", puppet=puppet)


def test_a_deferred_of_the_wrong_type_names_its_function(compile_site):
    code = "function f() >> Integer { 1 }\nclass a(String $p) { }\nclass { 'a': p => Deferred('f', []) }"
    with pytest.raises(PuppetError, match=r"site\.pp:3.*expects a String value, got Integer from the deferred f\(\)"):
        compile_site(code)


def test_a_deferred_is_checked_without_running_its_defaults(compile_site):
    code = "function f($a = fail('ran')) { 1 }\nclass a(String $p) { }\nclass { 'a': p => Deferred('f', []) }"
    assert resources(compile_site(code))["Class[A]"]["p"]["name"] == "f"


def test_a_file_that_is_not_text_reaches_the_catalog_as_its_bytes(compile_site):
    code = """notify { 'r': message => [file('m/a'), "${file('m/a')}b", md5(file('m/a'))] }"""
    assert message(compile_site(code, {"modules/m/files/a": b"\xff"})) == [
        {"__ptype": "Binary", "__pvalue": "/w=="},
        {"__ptype": "Binary", "__pvalue": "/2I="},
        "00594fd4f42ba43fc1ca0427a0576295",
    ]


def test_bytes_that_are_not_text_are_no_title_and_are_logged_as_text(compile_site):
    files = {"modules/m/files/a": b"a\xff"}
    assert compile_site("notice(file('m/a'))", files).messages[0].text == "a?"
    with pytest.raises(PuppetError, match=r"site\.pp:1.*title must be UTF-8"):
        compile_site("notify { file('m/a'): }", files)


def test_a_lookups_default_values_stand_in_for_an_unknown_variable(compile_site):
    code = "notify { 'r': message => lookup('k', { 'default_values_hash' => { 'who' => 'you' } }) }"
    files = {"hiera.yaml": "version: 5", "data/common.yaml": "k: 'hello %{who}'"}
    assert message(compile_site(code, files, puppet=8)) == "hello you"


def test_the_server_is_the_same_in_variables_templates_data_and_settings(compile_site):
    code = """notify { 'r': message => [
      $servername, $::serverip, $server_facts, inline_template('<%= @servername %>'), lookup('k'), $settings::certname
    ] }"""
    files = {"hiera.yaml": "version: 5", "data/common.yaml": "k: '%{::servername} %{server_facts.serverip}'"}
    name, address = "config.example.com", "192.0.2.7"
    facts = {"serverversion": "8.10.0", "servername": name, "serverip": address, "environment": "production"}
    compiled = compile_site(code, files, puppet=8, server_name=name, server_ip=address)
    assert (message(compiled), compiled.messages) == ([name, address, facts, name, f"{name} {address}", name], [])


def test_a_server_address_that_nobody_set_is_warned_of(compile_site):
    compiled = compile_site("notify { 'r': message => $serverip }")
    assert (message(compiled), "server_ip" in compiled.messages[0].text) == ("127.0.0.1", True)


def test_a_fact_hides_a_server_variable_and_so_is_read(compile_site):
    code = "notify { 'r': message => [$servername, $server_facts['servername']] }"
    assert ("servername",) in compile_site(code).reads.facts
    assert message(compile_site(code, node=Node("a", {"servername": "mine"}))) == ["mine", "puppet"]


def test_only_a_setting_that_holds_a_path_of_the_code_reads_where_it_lies(compile_site):
    assert ("root", ".") not in compile_site("notice($settings::vardir)").reads.files
    assert ("root", ".") in compile_site("notice($settings::modulepath)").reads.files


def test_the_environment_path_leads_to_the_code(compile_site):
    code = """notify { 'r': message => file("${settings::environmentpath}/${environment}/keys/a") }"""
    compiled = compile_site(code, {"keys/a": "text"})
    assert (message(compiled), compiled.reads.uncacheable) == ("text", ())
