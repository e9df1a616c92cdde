import pytest

from muster_model.placeholders import fill_in_secrets, placeholder

ONE, TWO = placeholder("secret", 0), placeholder("secret", 1)


def catalog(value):
    return {"resources": [{"type": "File", "title": "a", "parameters": {"content": value}}], "edges": []}


@pytest.mark.parametrize(
    ("first", "second", "real", "fits"),
    [
        (f"key:\n{ONE}\nend", f"key:\n{TWO}\nend", "key:\nline one\nline two\nend", True),
        (f"{ONE} and {ONE}", f"{TWO} and {TWO}", "a and b", True),
        (f"{ONE} and {ONE}", f"{TWO} and {TWO}", "a or b", False),
        (f"ab{ONE}ba", f"ab{TWO}ba", "aba", False),
        ("sum ab12 ok", "sum ab92 ok", "sum ffff ok", True),
        ("sum ab12 ok", "sum ab92 ok", "sum ffff no", False),
        ({ONE: [1, ONE]}, {TWO: [1, TWO]}, {"x": [1, "y"]}, True),
        ({ONE: [1, ONE]}, {TWO: [1, TWO]}, {"x": [2, "y"]}, False),
        (ONE, TWO, {"__ptype": "Binary", "__pvalue": "AA=="}, True),
        (ONE, TWO, None, False),
        ("same", "same", "other", False),
    ],
)
def test_only_what_varies_with_the_placeholders_may_differ(first, second, real, fits):
    ours = catalog(first)
    fill_in_secrets(ours, catalog(second), catalog(real))
    assert (ours == catalog(real)) == fits


def test_the_real_text_in_a_gap_is_a_secret():
    assert fill_in_secrets(catalog(f"a={ONE};"), catalog(f"a={TWO};"), catalog("a=hunter2;")) == {"hunter2"}
