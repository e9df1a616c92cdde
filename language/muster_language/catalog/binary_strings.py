"""Strings that Ruby holds as bytes, such as a password's hash. Puppet puts those in a catalog as Binary values."""

from muster_language.catalog.catalog import Catalog
from muster_language.code.secrets import CompileSecrets
from muster_language.values import Deferred, Sensitive, Value
from muster_language.values.binary import Binary


class BinaryStrings:
    """The strings of a compile that Puppet would hold as binary.

    Our strings have no encoding, so these are known by their identity, or by holding bytes that are not UTF-8.
    """

    def __init__(self, secrets: CompileSecrets) -> None:
        self._secrets = secrets
        self._known: dict[int, str] = {}

    def __bool__(self) -> bool:
        return bool(self._known)

    def make(self, content: bytes) -> str:
        text = content.decode(errors="surrogateescape")
        if len(text) > 1 or not content.isascii():  # Python has one object for each shorter string.
            self._known[id(text)] = text
        return text

    def convert(self, catalog: Catalog) -> None:
        for resource in catalog.resources if self._known else ():
            resource.parameters = self._converted(resource.parameters)

    def _converted(self, value: Value) -> Value:
        kind = type(value)
        if kind is str:
            if id(value) in self._known or not (value.isascii() or is_text(value)):
                binary = Binary(value.encode(errors="surrogateescape"))
                self._secrets.derive(value, binary)
                return binary
        elif kind is list:
            return [self._converted(item) for item in value]
        elif kind is dict:
            return {key: self._converted(item) for key, item in value.items()}
        elif kind is Sensitive:
            return Sensitive(self._converted(value.value))
        elif kind is Deferred:
            return Deferred(value.name, self._converted(value.arguments))
        return value


def is_text(string: str) -> bool:
    try:
        string.encode()
    except UnicodeEncodeError:
        return False
    return True
