"""Hides Sensitive values, and any value that holds decrypted text, from what people see."""

from collections.abc import Iterable, Iterator
from typing import Any, Final

HIDDEN: Final = "[hidden]"
# A shorter part of a secret, such as a lone brace, is in too many innocent values.
_SHORTEST_LINE: Final = 8


class Secrets:
    def __init__(self, decrypted: Iterable[str] = (), resources: Iterable[dict[str, Any]] = ()) -> None:
        """Text that is Sensitive anywhere in `resources` is also hidden where the code has unwrapped it."""
        whole = {text.strip() for text in decrypted}
        whole |= {text.strip() for resource in resources for text in _sensitive_texts(resource) if len(text) > 3}
        lines = {line.strip() for text in decrypted for line in text.splitlines()}
        parts = (whole | {line for line in lines if len(line) >= _SHORTEST_LINE}) - {""}
        self._texts = sorted(parts, key=len, reverse=True)

    def within(self, text: str) -> bool:
        return any(secret in text for secret in self._texts)

    def blank(self, text: str) -> str:
        """For titles and messages, which must still be told apart: only the secret itself goes."""
        for secret in self._texts:
            text = text.replace(secret, HIDDEN)
        return text

    def hide(self, value: Any) -> Any:
        if isinstance(value, str):
            return HIDDEN if self.within(value) else value
        if isinstance(value, list):
            return [self.hide(entry) for entry in value]
        if isinstance(value, dict):
            if value.get("__ptype") == "Sensitive" or (value.get("__ptype") == "Binary" and self._texts):
                return HIDDEN
            return {self.blank(key): self.hide(entry) for key, entry in value.items()}
        return HIDDEN if isinstance(value, int | float) and str(value) in self._texts else value

    def hide_resource(self, resource: dict[str, Any]) -> dict[str, Any]:
        sensitive = resource.get("sensitive_parameters", ())
        parameters = resource.get("parameters", {})
        return {
            **resource,
            "title": self.blank(resource["title"]),
            "tags": [tag for tag in resource.get("tags", ()) if not any(s.lower() in tag for s in self._texts)],
            "parameters": {name: HIDDEN if name in sensitive else self.hide(parameters[name]) for name in parameters},
        }

    def hide_catalog(self, catalog: dict[str, Any]) -> dict[str, Any]:
        return {
            **{key: catalog[key] for key in ("name", "environment", "classes") if key in catalog},
            "resources": [self.hide_resource(resource) for resource in catalog.get("resources", ())],
            "edges": [
                {end: self.blank(edge[end]) for end in ("source", "target")} for edge in catalog.get("edges", ())
            ],
        }


def _sensitive_texts(resource: dict[str, Any]) -> Iterator[str]:
    sensitive = resource.get("sensitive_parameters", ())
    for name, value in resource.get("parameters", {}).items():
        yield from _texts(value, name in sensitive)


def _texts(value: Any, sensitive: bool) -> Iterator[str]:
    if isinstance(value, str):
        if sensitive:
            yield value
    elif isinstance(value, list):
        for entry in value:
            yield from _texts(entry, sensitive)
    elif isinstance(value, dict) and value.get("__ptype") != "Deferred":
        for key, entry in value.items():
            if key != "__ptype":
                yield from _texts(entry, sensitive or value.get("__ptype") == "Sensitive")
