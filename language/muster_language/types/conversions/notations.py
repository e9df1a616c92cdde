"""`new` for the values that have a notation of their own: binaries, versions, URIs and regular expressions."""

import base64
import re
from typing import Final

from muster_language.errors import PuppetError
from muster_language.types.conversions.forms import form
from muster_language.values import DEFAULT, Hash, Value
from muster_language.values.binary import Binary
from muster_language.values.regexp import Regexp, escape
from muster_language.values.semver import HIGHEST, LOWEST, Interval, SemVer, SemVerRange
from muster_language.values.uri import PARTS, URI

_ENCODING: Final = "Enum['%b', '%u', '%B', '%s', '%r']"
_BYTES: Final = "Array[Integer[0, 255]]"
_QUALIFIER: Final = r"Pattern[/\A[0-9A-Za-z-]++(?:\.[0-9A-Za-z-]++)*+\z/]"
_QUALIFIERS: Final = r"(?:-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?"
_VERSION: Final = rf"Pattern[/\A(?:0|[1-9]\d*)\.(?:0|[1-9]\d*)\.(?:0|[1-9]\d*){_QUALIFIERS}\Z/]"
_BOUND: Final = "Variant[Default, SemVer]"


def _binary(source: Value, encoding: str | None = None) -> Binary:
    if type(source) is list:
        return Binary(bytes(source))
    if encoding in ("%s", "%r"):
        return Binary(source.encode(errors="surrogateescape"))
    if encoding == "%b":
        digits = re.sub("[^A-Za-z0-9+/]", "", source.partition("=")[0])
        if len(digits) % 4 == 1:
            # One digit is less than a byte.
            digits = digits[:-1]
        return Binary(base64.b64decode(digits + "=="))
    if encoding == "%u":
        source = source.replace("-", "+").replace("_", "/")
        if "=" not in source:
            source += "=" * (-len(source) % 4)
    try:
        binary = Binary(base64.b64decode(source, validate=True))
    except ValueError:
        binary = None
    if binary is None or str(binary) != source:
        raise PuppetError("The text for a Binary is not valid base64", hint="For plain text, add the format '%s'.")
    return binary


def _range(low: Value, high: Value = DEFAULT, without_high: bool = False) -> SemVerRange:
    low = LOWEST if low is DEFAULT else low
    high = HIGHEST if high is DEFAULT else high
    return SemVerRange([Interval(low, high, False, without_high)])


def _uri(parts: Hash) -> URI:
    uri = URI(parts)
    if uri.host and uri.scheme != "ftp" and uri.path and not uri.path.startswith("/"):
        raise PuppetError(f"The path of a URI with a host must start with '/', unlike '{uri.path}'")
    URI.parse(str(uri))
    return uri


_URI_FIELDS: Final = ", ".join(
    f"Optional[{part}] => {'Integer[0]' if part == 'port' else 'String[1]'}" for part in PARTS
)
FORMS: Final = {
    "Binary": [
        form(_binary, "String", f"{_ENCODING}?"),
        form(_binary, _BYTES),
        form(
            lambda given: _binary(given["value"], given.get("format")),
            f"Variant[Struct[value => String, format => Optional[{_ENCODING}]], Struct[value => {_BYTES}]]",
        ),
    ],
    "SemVer": [
        form(SemVer.parse, _VERSION),
        form(SemVer, *["Integer[0]"] * 3, *[f"{_QUALIFIER}?"] * 2),
        form(
            lambda given: SemVer(**given),
            "Struct[major => Integer[0], minor => Integer[0], patch => Integer[0], "
            f"Optional[prerelease] => {_QUALIFIER}, Optional[build] => {_QUALIFIER}]",
        ),
    ],
    "SemVerRange": [
        form(SemVerRange.parse, "String[1]"),
        form(_range, _BOUND, _BOUND, "Boolean?"),
        form(
            lambda given: _range(given["min"], given.get("max", DEFAULT), given.get("exclude_max", False)),
            f"Struct[min => {_BOUND}, Optional[max] => {_BOUND}, Optional[exclude_max] => Boolean]",
        ),
    ],
    "URI": [form(URI.parse, "String[1]"), form(_uri, f"Struct[{_URI_FIELDS}]")],
    "Regexp": [form(lambda source, plain=False: Regexp(escape(source) if plain else source), "String", "Boolean?")],
}
