import json

from tests.support.repos import write_files


def test_validate_finds_a_cycle_only_when_given_facts(muster):
    assert muster("validate").stdout == "Checked 4 files: 0 errors, 0 warnings\n"
    result = muster("validate", ".", "--facts-dir", "facts", "--json")
    [error] = json.loads(result.stdout)["errors"]
    assert (result.exit_code, error["nodes"]) == (1, ["b"])
    assert "Notify[a] -> Notify[b] -> Notify[a]" in error["message"]


def test_validate_checks_just_the_files_that_it_is_given(muster, tmp_path):
    write_files(tmp_path, {"manifests/bad.pp": "class {", "data/bad.yaml": "["})
    result = muster("validate", "manifests/site.pp", "data/bad.yaml")
    assert (result.exit_code, result.stdout) == (1, "Checked 2 files: 1 error, 0 warnings\n")


def test_validate_does_not_pass_a_folder_with_nothing_to_check(muster):
    assert muster("validate", "facts").exit_code == 1
