"""Before Python 3.11.5, as in Debian 12, `re` matches a possessive repeat of a group wrongly."""

import re
from importlib import import_module
from pkgutil import walk_packages

import muster_language
from muster_language.values.regexp import Regexp
from muster_language.values.regexp_syntax import translate

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")


def test_none_of_our_patterns_repeats_a_group_possessively():
    modules = [import_module(each.name) for each in walk_packages(muster_language.__path__, "muster_language.")]
    patterns = {value.pattern for each in modules for value in vars(each).values() if isinstance(value, re.Pattern)}
    assert len(patterns) > 50
    assert [pattern for pattern in patterns if POSSESSIVE_GROUP.search(str(pattern))] == []


def test_a_users_possessive_group_keeps_its_meaning_without_being_one():
    assert not POSSESSIVE_GROUP.search(translate("(?:a(?!b))*+", "").pattern)
    assert Regexp(r"\A(?:a(?!b))*+").search("aab")[0] == "a"
    assert not Regexp(r"\A(?:ab)*+ab").test("abab")
