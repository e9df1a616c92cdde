import pytest

from tests.support.declaring import edited


@pytest.mark.parametrize(
    ("before", "parameters", "after"),
    [
        ("", {}, "[s]\nk = v\n"),
        ("[s]\n  k=old\n", {}, "[s]\n  k=v\n"),
        ("[s]\n  a=1\n\n[t]\nk=1\n", {}, "[s]\n  a=1\n  k = v\n\n[t]\nk=1\n"),
        ("[s]\n; k = 1\nz=1\n", {}, "[s]\n; k = 1\nk = v\nz=1\n"),
        ("\ufeff[s]\r\na=1\r\n", {}, "\ufeff[s]\r\na=1\r\nk = v\r\n"),
        ("[s]\nk=1\n[t]\n", {"ensure": "absent"}, "[s]\n[t]\n"),
        ("[t]\n", {"section": ""}, "k = v\n\n[t]\n"),
        ("[t]\n", {"force_new_section_creation": False}, "[t]\n"),
    ],
)
def test_ini_setting_edits_one_setting(site, before, parameters, after):
    assert edited(site, "Ini_setting", before, {"section": "s", "setting": "k", "value": "v", **parameters}) == after


EXTENSIONS = "e = curl\ne = gd\nother = 1\ne = intl\n"


@pytest.mark.parametrize(
    ("version", "value", "after"),
    [
        ((6, 3, 1, 1), ["curl", "gd", "intl"], EXTENSIONS),
        ((6, 3, 1, 1), "intl", "other = 1\ne = intl\n"),
        ((6, 3, 1, 1), ["a", "b"], "other = 1\ne = a\ne = b\n"),
        ((6, 3, 1), ["curl", "gd", "intl"], EXTENSIONS),
        ((6, 3, 1), "intl", EXTENSIONS),
        ((6, 3, 1), ["a", "b"], "e = a\ne = a\nother = 1\ne = a\n"),
    ],
)
def test_a_repeated_setting_is_treated_as_its_release_treats_it(site, release, version, value, after):
    release(*version)
    assert edited(site, "Ini_setting", EXTENSIONS, {"setting": "e", "value": value}) == after


@pytest.mark.parametrize(
    ("version", "before", "after"),
    [
        ((5, 4, 0), "[s]\nk=1\n[t]\n", "[t]\n"),
        ((5, 4, 0), "[s]\nk=1\n\n[t]\n", "[s]\n\n[t]\n"),
        ((6, 1, 1), "[s]\nk=1\n\n[t]\n", "[t]\n"),
        ((6, 3, 0), "[s]\nk=1\n[t]\n", "[s]\n[t]\n"),
    ],
)
def test_an_emptied_section_goes_only_in_releases_that_remove_it(site, release, version, before, after):
    release(*version)
    assert edited(site, "Ini_setting", before, {"section": "s", "setting": "k", "ensure": "absent"}) == after


def test_with_no_separator_a_bare_flag_is_written_once(site):
    flag = {"section": "s", "setting": "skip", "value": "", "key_val_separator": ""}
    assert edited(site, "Ini_setting", "[s]\nskip-net\n", flag) == "[s]\nskip-net\nskip\n"
