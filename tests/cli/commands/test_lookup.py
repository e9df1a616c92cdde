import json

import pytest


@pytest.mark.parametrize(
    ("arguments", "value"),
    [
        (["ports"], [22]),
        (["absent", "ports", "--compile"], [80]),
        (["ports", "--extension", "pp_role=web", "--merge", "unique"], [80, 22]),
        (["ports", "--compile", "--merge", "deep", "--sort-merged-arrays"], [22, 80]),
        (["absent", "--default", "x"], "x"),
        (["password", "--show-sensitive"], "hunter2"),
    ],
)
def test_lookup_prints_the_value(muster, arguments, value):
    assert json.loads(muster("lookup", "--json", *arguments).stdout) == value


def test_an_explanation_shows_each_file_and_no_secret(muster):
    assert muster("lookup", "password", "--explain", "--extension", "pp_role=web").stdout.splitlines() == [
        "Looking up 'password' with the first strategy",
        "  Environment layer (hiera.yaml)",
        "    Level 'Roles' (yaml_data)",
        "      data/web.yaml (from %{trusted.extensions.pp_role}.yaml)",
        "        no such key",
        "      data/.yaml (from %{::tier}.yaml)",
        "        no such file",
        "    Level 'Common' (yaml_data)",
        "      data/common.yaml",
        "        found: Sensitive [value redacted]",
        "  Result: Sensitive [value redacted]",
        "Converted by lookup_options: 'Sensitive'",
    ]


def test_a_missing_key_is_explained_and_fails(muster):
    result = muster("lookup", "port", "--explain")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (1, "  Not found")
    assert "Did you mean ports?" in result.stderr
