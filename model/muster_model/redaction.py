"""The one rule for keeping secret text out of what people see: a value that holds one of the secrets is hidden.

The compiler works out what code has made from a secret, and lists that text among a catalog's secrets too.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Final, NamedTuple, Self

import orjson

from muster_model.catalog import CatalogContent, CatalogDocument, Edge, ResourceDocument, hides_diffs, leaves

REDACTED: Final = "[redacted]"
"""Stands for a secret in what a compile or a run says, as in Puppet."""
HIDDEN: Final = "[hidden]"
"""Stands for a secret in what is shown of a catalog."""

_SHORTEST_ANYWHERE: Final = 4
"""Shorter text turns up by chance inside other words, so it is hidden only where it stands alone."""
_SHORTEST_LINE: Final = 8
"""A shorter line of a secret, such as a lone brace, is in too many innocent values."""
_REMARK: Final = re.compile(r"(#|//|;)( [A-Za-z]{1,12}[.,!]?){4,}")
_TAG: Final = re.compile(r"[\w:.-]+")
_CONTENTS: Final = ("content", "value")
"""The parameters that `show_diff => false` is about."""


class SecretForms(NamedTuple):
    """A catalog's `Secrets` as they are sent and stored."""

    texts: Sequence[str] = ()
    forms: Sequence[str] = ()


class Secrets:
    """A growing set of secret texts, and the ways to take them out of messages, values and catalogs.

    A message may quote a secret with escapes, or show one line of it, so those forms count as the secret too.
    """

    def __init__(self, texts: Iterable[str] = (), mask: str = REDACTED) -> None:
        self.mask = mask
        self._texts: set[str] = set()
        self._forms: set[str] = set()
        self._pattern: re.Pattern[str] | None = None
        self._tags: set[str] | None = None
        self.update(texts)

    @classmethod
    def of(cls, *contents: CatalogContent) -> Self:
        """For showing catalogs. Text that is Sensitive anywhere in them is also hidden where code has unwrapped it."""
        secrets = cls(mask=HIDDEN)
        for content in contents:
            secrets.update(content.secrets)
            resources = [*content.resources, *content.exports]
            for text in (text for resource in resources for text in _sensitive_texts(resource)):
                if len(text) >= _SHORTEST_ANYWHERE:
                    secrets.add_sensitive(text)
            for text in _undiffed_texts(resources):
                if len(text) >= _SHORTEST_LINE:
                    secrets.add(text, by_line=False)
        return secrets

    @classmethod
    def of_json(cls, resources: Sequence[bytes], exports: Sequence[ResourceDocument], secrets: Sequence[str]) -> Self:
        """The same as `of`, given each resource's JSON. It parses only those that may add a secret."""
        marked = {place: orjson.loads(each) for place, each in enumerate(resources) if cls.may_mark_private(each)}
        if any(each["type"] == "Concat_file" and hides_diffs(each) for each in [*marked.values(), *exports]):
            marked |= {place: orjson.loads(each) for place, each in enumerate(resources) if b"Concat_fragment" in each}
        telling = [marked[place] for place in sorted(marked)]
        return cls.of(CatalogContent({"resources": telling, "edges": []}, list(exports), list(secrets)))

    @staticmethod
    def may_mark_private(encoded: bytes) -> bool:
        """False only for JSON in which nothing is Sensitive, and no file hides its diffs."""
        return b"ensitive" in encoded or b"show_diff" in encoded

    @classmethod
    def from_forms(cls, saved: SecretForms) -> Self:
        secrets = cls(mask=HIDDEN)
        secrets._texts, secrets._forms = set(saved.texts), set(saved.forms)
        return secrets

    def forms(self) -> SecretForms:
        return SecretForms(sorted(self._texts), sorted(self._forms))

    def forms_within(self, encoded: bytes) -> SecretForms:
        """As much of this set as it takes to hide the same in some resources, given their JSON."""
        if not self._forms or b'"Binary"' in encoded:
            return self.forms()
        found = {form for form in self._forms if any(spelling in encoded for spelling in _spellings(form))}
        return SecretForms(sorted(found & self._texts), sorted(found))

    def __iter__(self) -> Iterator[str]:
        """The texts as they were given, without the space around them."""
        return iter(self._texts)

    def add(self, text: str, *, by_line: bool = True) -> None:
        text = text.strip()
        if not text or text in self._texts:
            return
        self._texts.add(text)
        self._forms.update((text, repr(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]))
        if by_line:
            self._forms.update(line for line in map(str.strip, text.splitlines()) if len(line) >= _SHORTEST_LINE)
        self._pattern = self._tags = None

    def add_sensitive(self, text: str) -> None:
        """Where the compiler has listed a text's secret lines, the others are those that public files have too."""
        if not is_remark(text):
            self.add(text, by_line="\n" not in text or not self.within(text))

    def update(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.add(text)

    def within(self, text: str) -> bool:
        return any(form in text and _is_at_large(form, text) for form in self._forms)

    def blank(self, text: str) -> str:
        """For titles and messages, which must still be told apart: only the secret itself goes."""
        return self._compiled().sub(self.mask, text) if self._may_be_within(text) else text

    def hide(self, value: Any) -> Any:
        """For a value of rich data: a string that holds a secret goes whole."""
        if isinstance(value, str):
            return self.mask if self.within(value) else value
        if isinstance(value, list):
            return [self.hide(entry) for entry in value]
        if isinstance(value, dict):
            if value.get("__ptype") == "Sensitive" or (value.get("__ptype") == "Binary" and self._texts):
                return self.mask
            return {self.blank(key): self.hide(entry) for key, entry in value.items()}
        return self.mask if isinstance(value, int | float) and str(value) in self._texts else value

    def public_tags(self, tags: Iterable[str]) -> list[str]:
        """A title becomes a tag in lower case, and so does each of its parts between `::`."""
        forms = self._tag_forms()
        return [tag for tag in tags if not any(form in tag and _is_at_large(form, tag) for form in forms)]

    def hide_resource(self, resource: ResourceDocument) -> ResourceDocument:
        private = marked_private(resource)
        shown = resource.copy()
        shown["title"] = self.blank(resource["title"])
        shown["tags"] = self.public_tags(resource.get("tags", ()))
        shown["parameters"] = {
            name: self.mask if name in private else self.hide(value)
            for name, value in resource.get("parameters", {}).items()
        }
        return shown

    def hide_catalog(self, catalog: CatalogDocument) -> CatalogDocument:
        shown = catalog.copy()
        shown.pop("tags", None)
        shown.pop("catalog_format", None)
        if "classes" in catalog:
            shown["classes"] = self.public_tags(catalog["classes"])
        shown["resources"] = [self.hide_resource(resource) for resource in catalog.get("resources", ())]
        shown["edges"] = [
            Edge(source=self.blank(edge["source"]), target=self.blank(edge["target"]))
            for edge in catalog.get("edges", ())
        ]
        return shown

    def _tag_forms(self) -> set[str]:
        if self._tags is None:
            possible = (form.lower() for form in self._forms if _TAG.fullmatch(form))
            self._tags = {part for form in possible for part in (form, *form.split("::")) if part}
        return self._tags

    def _may_be_within(self, text: str) -> bool:
        # Far quicker than the pattern, and nearly always the answer.
        return any(form in text for form in self._forms)

    def _compiled(self) -> re.Pattern[str]:
        if self._pattern is None:
            self._pattern = re.compile("|".join(map(_pattern_of, sorted(self._forms, key=len, reverse=True))))
        return self._pattern


def is_remark(text: str) -> bool:
    """Whether a Sensitive text is only a comment in words, as the header of an empty file of passwords is."""
    return _REMARK.fullmatch(text.strip()) is not None


def marked_private(resource: ResourceDocument) -> set[str]:
    """The parameters that are never shown, whatever they hold."""
    private = set(resource.get("sensitive_parameters", ()))
    return private.union(_CONTENTS) if hides_diffs(resource) else private


def _is_at_large(form: str, text: str) -> bool:
    """Whether a form that is somewhere in the text counts there."""
    return len(form) >= _SHORTEST_ANYWHERE or re.search(_pattern_of(form), text) is not None


def _spellings(form: str) -> set[bytes]:
    """How a form may stand in JSON: in a string, or in tags."""
    as_tags = form.lower().split("::") if _TAG.fullmatch(form) else []
    return {orjson.dumps(text)[1:-1] for text in (form, *as_tags) if text}


def _pattern_of(form: str) -> str:
    escaped = re.escape(form)
    return escaped if len(form) >= _SHORTEST_ANYWHERE else rf"(?<![^\W_]){escaped}(?![^\W_])"


def _undiffed_texts(resources: list[ResourceDocument]) -> Iterator[str]:
    """The content of files with `show_diff => false`, which the classes and defines around them have too."""
    undiffed = [resource for resource in resources if hides_diffs(resource)]
    targets = {name for each in undiffed if each["type"] == "Concat_file" for name in concat_names(each)}
    fragments = [each for each in resources if each["type"] == "Concat_fragment"] if targets else []
    for resource in undiffed + [each for each in fragments if targets & concat_names(each)]:
        for name in _CONTENTS:
            yield from _texts(resource.get("parameters", {}).get(name), True)


def concat_names(resource: ResourceDocument) -> set[str]:
    """A fragment belongs to the file with which it shares one of these."""
    given = resource.get("parameters", {})
    own = [resource["title"], given.get("path")] if resource["type"] == "Concat_file" else [given.get("target")]
    return {name for name in leaves([own, given.get("tag")]) if isinstance(name, str)}


def _sensitive_texts(resource: ResourceDocument) -> Iterator[str]:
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
