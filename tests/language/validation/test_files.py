from muster_language.validation.files import validate_files

NODES = "version: 5\nhierarchy: [{name: Nodes, path: 'nodes/%{trusted.certname}.yaml'}]"


def places(texts):
    return sorted(":".join(str(text).split(":")[:2]) for text in texts)


def test_one_run_names_every_broken_file(repo):
    files = {
        "hiera.yaml": NODES,
        "data/nodes/a.example.com.yaml": "a: 1\nb: [",
        "data/nodes/b.example.com.yaml": "a: 1\nlookup_options: {a: {merge: wide}}",
        "data/unreachable.yaml": "[",
        "manifests/a.pp": "node default {}",
        "manifests/b.pp": "\nnode default {}",
        "modules/m/manifests/init.pp": "class m {\n  file { }",
        "modules/m/functions/f.pp": "function m::f(",
        "modules/m/templates/a.epp": "text\n<%= 1 + %>",
        "modules/m/templates/b.erb": "text\n<%= ) %>",
        "modules/m/lib/muster/functions/g.py": "\ndef g(:",
        "modules/m/hiera.yaml": "version: 5\nhierarchi: []",
        "modules/m/manifests/uses.pp": "class m::uses { [epp('m/a.epp'), template('m/b.erb')].join }",
        "modules/m/examples/ignored.pp": "{{{",
    }
    assert places(validate_files(repo(files).environment).errors) == [
        "data/nodes/a.example.com.yaml:2",
        "data/nodes/b.example.com.yaml:2",
        "manifests/b.pp:2",
        "modules/m/functions/f.pp:1",
        "modules/m/hiera.yaml:2",
        "modules/m/lib/muster/functions/g.py:2",
        "modules/m/manifests/init.pp:2",
        "modules/m/templates/a.epp:2",
        "modules/m/templates/b.erb:2",
    ]


def test_faults_that_a_compile_may_never_meet_are_warnings(repo):
    files = {
        "modules/m/hiera.yaml": "version: 5",
        "modules/m/data/common.yaml": "foreign: 1",
        "modules/m/manifests/a.pp": "class other {}",
    }
    result = validate_files(repo(files, high="a: 1\na: 2\nb: :symbol\nc: \"x%{alias('a')}\"", low="- 1").environment)
    assert result.errors == []
    assert places(result.warnings) == [
        "data/high.yaml:2",
        "data/high.yaml:3",
        "data/high.yaml:4",
        "data/low.yaml:1",
        "modules/m/data/common.yaml:1",
        "modules/m/manifests/a.pp:1",
    ]


def test_templates_and_python_files_are_not_run(repo, tmp_path):
    files = {
        "modules/m/templates/a.erb": f"<% File.write('{tmp_path}/ran', '') %>",
        "modules/m/lib/muster/functions/f.py": f"open('{tmp_path}/ran', 'w')",
    }
    assert validate_files(repo(files).environment) == (3, [], [], 0)
    assert not (tmp_path / "ran").exists()


def test_a_modules_own_folder_is_checked_as_a_module(repo):
    files = {"metadata.json": "{}", "hiera.yaml": "version: 5\ndefault_hierarchy: []", "templates/a.epp": "<% if %>"}
    assert places(validate_files(repo(files).environment).errors) == ["templates/a.epp:1"]


def test_without_ruby_erb_is_passed_over_with_one_warning(repo, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = validate_files(repo({f"modules/m/templates/{name}.erb": "<%= 1 %>" for name in "ab"}).environment)
    assert (result.errors, len(result.warnings)) == ([], 1)
