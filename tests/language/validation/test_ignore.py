import pytest

from muster_language.validation.files import validate_files, validate_named_files

IGNORE = ".muster-validate-ignore"
BROKEN = {
    "hiera.yaml": "version: 5\nhierarchy: [{name: Nodes, path: '%{trusted.certname}.yaml'}]",
    "data/old.yaml": "[",
    "modules/m/manifests/old.pp": "class {",
    "modules/m/hiera.yaml": "version: 9",
}


def broken(validation):
    return sorted(str(error).partition(":")[0] for error in validation.errors)


@pytest.mark.parametrize(
    "text",
    ["data/old.yaml\nmodules/m/\n", "\ufeff# old\r\nold.*\r\n\r\nm/hiera.yaml  \r\n", "/m\n/data/*.yaml", "*"],
)
def test_files_in_the_ignore_file_are_passed_over_and_counted(repo, text):
    validation = validate_files(repo(BROKEN | {IGNORE: text}).environment)
    assert (validation.errors, validation.ignored) == ([], 3)


def test_patterns_add_to_the_file_and_may_take_a_file_back(repo):
    environment = repo(BROKEN | {IGNORE: "m/**"}).environment
    assert broken(validate_files(environment, ["data", "!m/manifests/old.pp"])) == ["modules/m/manifests/old.pp"]


def test_what_every_compile_reads_is_always_checked(repo):
    files = {IGNORE: "*", "manifests/site.pp": "node {", "hiera.yaml": "["}
    assert broken(validate_files(repo(files).environment)) == ["hiera.yaml", "manifests/site.pp"]


def test_a_file_that_a_hook_names_is_passed_over_too(repo):
    environment = repo(BROKEN | {IGNORE: "old.pp"}).environment
    assert broken(validate_named_files(environment, ["modules/m/manifests/old.pp", "data/old.yaml"])) == [
        "data/old.yaml"
    ]


@pytest.mark.parametrize("pattern", ["!", "a\\", "[z-a]"])
def test_a_faulty_pattern_is_an_error_with_its_line(repo, pattern):
    (error,) = validate_files(repo(BROKEN | {IGNORE: f"a\n{pattern}"}).environment).errors
    assert str(error).startswith(f"{IGNORE}:2:")
