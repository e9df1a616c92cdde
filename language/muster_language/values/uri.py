"""URIs, as RFC 3986 splits and joins them."""

import re
from typing import Any, Final

from muster_language.errors import PuppetError

PARTS: Final = ("scheme", "userinfo", "host", "port", "path", "query", "fragment", "opaque")
_DEFAULT_PORTS: Final = {"http": 80, "https": 443, "ftp": 21, "ldap": 389, "ldaps": 636, "ws": 80, "wss": 443}
_PLAIN: Final = r"%[0-9a-fA-F]{2}|[-A-Za-z0-9._~!$&'()*+,;=]"
_SYNTAX: Final = (
    r"(?>(?:([A-Za-z][-A-Za-z0-9+.]*):)?)"
    rf"(?://(?:((?>(?:{_PLAIN}|:)*))@)?(\[[0-9A-Za-z:.]+\]|(?>(?:{_PLAIN})*))(?::([0-9]{{0,20}}))?(?![^/?#])|(?!//))"
    rf"((?>(?:{_PLAIN}|[:@/])*))(?:\?([^#]*))?(?:#((?>(?:{_PLAIN}|[:@/?])*)))?"
)


class URI:
    """A URI in its parts, any of which may be absent."""

    __slots__ = PARTS

    def __init__(self, parts: dict[str, Any]) -> None:
        self.scheme: str | None = parts["scheme"].lower() if parts.get("scheme") else None
        self.userinfo: str | None = parts.get("userinfo")
        self.host: str | None = parts.get("host")
        port = parts.get("port")
        self.port: int | None = _DEFAULT_PORTS.get(self.scheme or "") if port is None else port
        self.opaque: str | None = parts.get("opaque")
        self.path: str | None = None if self.opaque else parts.get("path") or ""
        self.query: str | None = parts.get("query")
        self.fragment: str | None = parts.get("fragment")

    @staticmethod
    def parse(text: str) -> "URI":
        match = re.fullmatch(_SYNTAX, text) if text.isascii() else None
        if match is None or (match[1] is None and ":" in match[5].partition("/")[0]):
            raise PuppetError(f"'{text}' is not a valid URI")
        scheme, userinfo, host, port, path, query, fragment = match.groups()
        if scheme and host is None and path and not path.startswith("/"):
            opaque = path if query is None else f"{path}?{query}"
            return URI({"scheme": scheme, "opaque": opaque, "fragment": fragment})
        if query:
            query = re.sub(r"[^!$-&(-;=?-_a-~]", _escaped_in_query, query)
        if (scheme or "").lower() == "ftp":
            path = re.sub("^%2F", "/", path[1:])
        host = host or ("" if (scheme or "").lower() == "file" else None)
        values = (scheme, userinfo, host, int(port) if port else None, path, query, fragment, None)
        return URI(dict(zip(PARTS, values, strict=True)))

    def parts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PARTS}

    def join(self, other: "URI") -> "URI":
        """Where the reference `other` leads from here."""
        if other.scheme:
            return other
        if not self.scheme:
            raise PuppetError(f"'{other}' can't be added to '{self}', since both are relative")
        parts = self.parts() | {"query": other.query, "fragment": other.fragment}
        if other.host:
            given = {name: part for name, part in other.parts().items() if part is not None}
            return URI(parts | given)
        if other.path:
            folder = "" if other.path.startswith("/") else (self.path or "").rpartition("/")[0] + "/"
            parts["path"] = _without_dots(folder + other.path)
        elif other.query is None:
            parts |= {"query": self.query, "fragment": self.fragment if other.fragment is None else other.fragment}
        return URI(parts)

    def _identity(self) -> tuple[object, ...]:
        return tuple((self.parts() | {"host": (self.host or "").lower(), "path": self.path or "/"}).values())

    def __hash__(self) -> int:
        return hash(self._identity())

    def __eq__(self, other: object) -> bool:
        return type(other) is URI and self._identity() == other._identity()

    def __str__(self) -> str:
        text = f"{self.scheme}:" if self.scheme else ""
        if self.opaque:
            text += self.opaque
        else:
            if self.host is not None or self.scheme in ("file", "postgres"):
                text += "//"
            text += ("" if self.userinfo is None else f"{self.userinfo}@") + (self.host or "")
            if self.port != _DEFAULT_PORTS.get(self.scheme or ""):
                text += f":{self.port}"
            path = self.path or ""
            # An FTP path is relative to the user's home, so a leading slash of its own is escaped.
            text += "/" + re.sub("^/", "%2F", path) if self.scheme == "ftp" else path
            text += "" if self.query is None else f"?{self.query}"
        return text if self.fragment is None else f"{text}#{self.fragment}"

    def __repr__(self) -> str:
        return f"URI('{self}')"


def _escaped_in_query(match: re.Match[str]) -> str:
    return "" if match[0] in "\t\r\n" else f"%{ord(match[0]):02X}"


def _without_dots(path: str) -> str:
    segments = path.split("/")[1:]
    kept: list[str] = []
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if segments[-1] in (".", ".."):
        kept.append("")
    return "/" + "/".join(kept)
