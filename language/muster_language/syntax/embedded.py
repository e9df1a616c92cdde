"""Checks a heredoc's text against the syntax that it names."""

import re
from typing import Final

from muster_language.errors import PuppetError, Source
from muster_language.syntax.limits import MAX_DEPTH

_BASE64: Final = re.compile(r"(?>(?:[A-Za-z0-9+/]{4})*)(?:[A-Za-z0-9+/][AQgw]==|[A-Za-z0-9+/]{2}[AEIMQUYcgkosw048]=)?")


def check_syntax(syntax: str, text: str) -> None:
    """The last part of a syntax such as `schema+json` decides. One that has no check is accepted."""
    language = syntax.rpartition("+")[2]
    cause = None
    if language == "json":
        cause = _json_fault(text)
    elif language == "base64" and not _BASE64.fullmatch(re.sub(r"[\r\n\t ?]", "", text)):
        cause = "it has a stray character or wrong padding"
    elif language in ("pp", "epp"):
        cause = _puppet_fault(text, language)
    if cause:
        raise PuppetError(f"This heredoc is not valid {language}: {cause}")


def _json_fault(text: str) -> str | None:
    import json

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a JSON value")

    try:
        json.loads(text, parse_constant=refuse, parse_int=str)
    except ValueError as error:
        return str(error)
    except RecursionError:
        return "it is nested too deeply"
    return None


def _puppet_fault(text: str, language: str) -> str | None:
    from muster_language.syntax.parser import parse_manifest, parse_template

    if text.count("@(") > MAX_DEPTH:
        return f"it holds more than {MAX_DEPTH} heredocs of its own"
    try:
        parse = parse_manifest if language == "pp" else parse_template
        parse(Source("heredoc", text))
    except PuppetError as error:
        return error.message
    return None
