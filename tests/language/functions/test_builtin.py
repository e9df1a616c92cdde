import pytest

from muster_language.errors import PuppetError
from muster_language.functions.builtin import builtin, dispatcher
from muster_language.functions.index import builtin_function, builtin_names
from muster_language.values import Block


@builtin("pick", "Integer[1]", "String?")
@builtin("pick", "Optional[Boolean]", "Numeric+", scope=True)
@builtin("pick", "Array", block=2)
def pick(*arguments, block=None):
    return block(*arguments[0]) if block else arguments


call = dispatcher(pick.signatures)
pair = Block(sum, 2, 2, 2)


def test_a_call_runs_the_first_signature_that_fits():
    assert call("scope", [1], None) == (1,)
    assert call("scope", [None, *range(9)], None) == ("scope", None, *range(9))
    assert call("scope", [[1, 2]], pair) == 3


@pytest.mark.parametrize(
    ("arguments", "block", "cause"),
    [
        ([], None, "can't take 0 arguments"),
        ([0], None, "argument 1 expects"),
        ([True, True], None, "argument 2 expects"),
        ([[]], None, "needs a lambda"),
        ([1], pair, "takes no lambda"),
        ([[]], Block(sum, 1, 1, 1), "lambda of 1 parameter"),
    ],
)
def test_a_call_that_fits_none_is_told_the_nearest_miss_and_the_usage(arguments, block, cause):
    with pytest.raises(PuppetError, match=cause) as caught:
        call(None, arguments, block)
    assert "pick(Integer[1], String?)" in caught.value.hint


def test_every_name_in_the_index_loads():
    refusals = []
    for name in builtin_names():
        with pytest.raises(PuppetError) as caught:
            builtin_function(name)(None, [], Block(sum, 99, 0, 99) if name != "with" else None)
        refusals.append(caught.value.message.partition("(")[0])
    assert refusals == builtin_names()
    assert builtin_function("absent") is None


VAST = "Integer[1, 40].reduce([a]) |$m, $x| { [$m, $m] }"


@pytest.mark.parametrize(
    "code",
    [
        *(f"{name}({VAST})" for name in ["flatten", "join", "shellquote", "upcase", "unique", "sort", "max", "md5"]),
        "sprintf('%999999999999d', 1)",
        "Integer[1, 60].reduce(aa) |$m, $x| { regsubst($m, a, $m, 'G') }",
        "Integer[1, 60].reduce(a) |$m, $x| { join([$m, $m]) }",
        "[1].slice(99999999999) |*$x| { 1 }",
    ],
)
def test_a_result_past_the_limit_is_refused(session, code):
    with pytest.raises(PuppetError, match="the limit is"):
        session.evaluate(code)
