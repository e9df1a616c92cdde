import pytest


@pytest.mark.parametrize(
    ("arguments", "output"),
    [
        (["[1, 2].map |$n| { $n * 2 }"], "[2, 4]\n"),
        (["$facts['kernel']", "--facts", "facts/a.json"], "Linux\n"),
        (["lookup('password')", "--json"], '"Sensitive [value redacted]"\n'),
        (["-"], "3\n"),
    ],
)
def test_eval_prints_the_value(muster, arguments, output):
    assert muster("eval", *arguments, input="1 + 2").stdout == output


def test_strict_refuses_an_unknown_variable(muster):
    assert [muster("eval", "$nothing", *flags).exit_code for flags in ([], ["--strict"])] == [0, 1]
