import pytest

from muster_language.code.settings import Settings
from muster_language.errors import PuppetError


def level(text):
    return {"hiera.yaml": f"version: 5\nhierarchy:\n  - {{name: A, {text}}}"}


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        ("**/*.yaml", ["B.yaml", "a.yaml", "b/x.yaml", "b.yaml"]),
        ("*.{yml,yaml}", ["a.yml", "B.yaml", "a.yaml", "b.yaml"]),
        ("**/*.{yml,yaml}", ["B.yaml", "a.yaml", "a.yml", "b/x.yaml", "b.yaml"]),
        ("{b/x,a}.yaml", ["b/x.yaml", "a.yaml"]),
        ("[^a].yaml", ["B.yaml", "b.yaml"]),
        (".*.yaml", [".hidden.yaml"]),
        ("none/*", "not found"),
    ],
)
def test_a_glob_gives_its_files_in_rubys_order(repo, glob, found):
    names = ["a.yaml", "a.yml", "b.yaml", "B.yaml", "b/x.yaml", ".hidden.yaml"]
    files = level(f"glob: '{glob}'") | {f"data/{name}": f"k: [{name}]" for name in names}
    assert repo(files).lookup("k", "unique") == found


def test_a_glob_whose_braces_multiply_is_refused(repo):
    with pytest.raises(PuppetError, match="steps to expand"):
        repo(level(f"glob: '{'{a,b}' * 40}'")).lookup("k")


def test_mapped_paths_search_one_file_for_each_item(repo):
    code = repo(level("mapped_paths: [roles, role, '%{role}.yaml']"), db="k: db", web="k: web")
    assert code.evaluate("$roles = ['web', 'absent', 'db'] lookup('k', Array, 'unique')") == ["web", "db"]


def test_the_hierarchy_follows_a_variable_that_is_set_later(repo):
    code = repo(level("paths: ['%{::role}.yaml', low.yaml]"), web="k: web", low="k: low")
    assert code.evaluate("$before = lookup('k') $role = 'web'; [$before, lookup('k')]") == ["low", "web"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 6", "hiera.yaml:1:1: .*not 6"),
        ("version: '5'", "a number, without quotes"),
        ("hierarchy: [{name: A, path: a}]", "Add `version: 5`"),
        (
            "version: 5\nhierarchy:\n- name: A\n  path: a\n- name: B\n  pahts: [b]",
            r"(?s)hiera.yaml:6:3: .*Did you mean paths",
        ),
        ("version: 5\nhierarchy:\n- {name: A, path: a}\n- {name: A, path: b}", "hiera.yaml:4:4: Two levels"),
        ("version: 5\nhierarchy: [{name: A, path: a, glob: b}]", "both path and glob"),
        ("version: 5\nhierarchy: [{name: A}]", "needs a path"),
        ("version: 5\ndefaults: {datadir: d}", "names no backend"),
        ("version: 5\ndefault_hierarchy: []", "only a module"),
        ("version: 5\nhierarchy: [{name: A, path: \"%{lookup('a')}\"}]", "can't call lookup"),
        ("version: 5\nhierarchy: [{name: A, data_hash: nope}]", "no function nope"),
        ("version: 5\nhierarchy: [{name: A, hiera3_backend: vault}]", "Hiera 3 backend 'vault'"),
    ],
)
def test_a_faulty_configuration_is_refused(repo, text, message):
    with pytest.raises(PuppetError, match=message):
        repo({"hiera.yaml": text}).lookup("k")


def test_version_4_adds_the_backends_extension(repo):
    files = {"hiera.yaml": "version: 4\nhierarchy: [{name: common, backend: json}]", "data/common.json": '{"k": 1}'}
    assert repo(files).lookup("k") == 1


VERSION_3 = """
    :backends: [yaml]
    :yaml:
      :datadir: data
    :hierarchy: ['%{calling_class}', high, low]
    :merge_behavior: deeper
"""


def test_version_3_is_passed_over_in_an_environment(repo):
    compiled = repo({"hiera.yaml": VERSION_3, "manifests/site.pp": "lookup('k', undef, undef, 0)"}).compile()
    assert "passed over" in compiled.messages[0].text


def test_version_3_serves_the_hiera_functions_from_the_global_layer(repo):
    files = {"hiera.yaml": "", "old.yaml": VERSION_3}
    code = repo(files, Settings(hiera_config="old.yaml"), high="k: {l: [1]}", low="k: {l: [2]}", extra="k: extra")
    assert code.evaluate("[hiera_hash('k'), hiera('k', 0, 'extra')]") == [{"l": [2, 1]}, "extra"]
    assert code.lookup("k", "hash") == {"l": [1]}


def test_a_module_may_still_get_its_data_from_a_function(repo):
    files = {
        "modules/m/metadata.json": '{"data_provider": "function"}',
        "modules/m/functions/data.pp": "function m::data() { {'m::k' => '%{kernel}'} }",
    }
    assert repo(files).lookup("m::k") == "Linux"
