"""Finds a built-in function by name, loading only the family that holds it."""

from functools import cache
from importlib import import_module
from typing import Final

from muster_language.functions.builtin import Function, dispatcher

_FAMILIES: Final = {
    "classes": "include require contain",
    "resources": "create_resources realize defined tag tagged puppetdb_query",
    "templates": """template inline_template epp inline_epp file binary_file find_file find_template module_directory
        generate""",
    "control": "next break return fail import call getvar debug info notice warning err alert emerg crit",
    "deferred": "muster::defer muster::deferred_call muster::resolve muster::eval muster::vault_lookup",
    "collections": "empty flatten index join keys length size unique values",
    "digests": "digest fqdn_rand md5 sha1 sha256",
    "iteration": "all any each filter group_by lest map partition reduce then with",
    "iterators": "reverse_each slice step",
    "navigation": "dig get",
    "numbers": "abs ceiling floor round",
    "ordering": "compare max min sort",
    "patterns": "match regsubst split",
    "scanf": "scanf",
    "shell": "shellquote",
    "sprintf": "sprintf",
    "strings": "camelcase capitalize chomp chop downcase lstrip rstrip strip upcase",
    "trees": "tree_each",
    "versions": "versioncmp",
    "lookup": "lookup hiera hiera_array hiera_hash hiera_include yaml_data json_data hocon_data eyaml_lookup_key",
    "types": "new type assert_type convert_to strftime unwrap annotate",
}
_FAMILY_OF: Final = {name: family for family, names in _FAMILIES.items() for name in names.split()}


def builtin_names() -> list[str]:
    return sorted(_FAMILY_OF)


def builtin_function(name: str) -> Function | None:
    return _load(name) if name in _FAMILY_OF else None


@cache
def _load(name: str) -> Function:
    family = import_module(f"muster_language.functions.{_FAMILY_OF[name]}")
    signatures = [
        signature
        for member in vars(family).values()
        for signature in getattr(member, "signatures", ())
        if signature.name == name
    ]
    return dispatcher(signatures)
