"""Gathers what a compile gives, once its catalog is built."""

import json
from typing import NamedTuple

import orjson

from muster_language.catalog.binary_strings import is_text
from muster_language.catalog.document import catalog_document, resource_document
from muster_language.catalog.sources import Entries, static_sources
from muster_language.code.probes import Probe
from muster_language.code.secrets import CompileSecrets
from muster_language.evaluator.compilation import Compilation, Message
from muster_model.catalog import CatalogDocument, ResourceDocument
from muster_model.reads import ReadSet


class Compiled(NamedTuple):
    """All that one compile gave."""

    catalog: CatalogDocument
    exports: list[ResourceDocument]
    reads: ReadSet
    messages: list[Message]
    secrets: frozenset[str]
    sources: dict[str, Entries | None]
    probes: dict[Probe, str]
    """The answer to each read outside the code, in the order of asking."""


class Documents(NamedTuple):
    """A catalog and its exports as JSON."""

    catalog: CatalogDocument
    exports: list[ResourceDocument]


def written_out(compilation: Compilation) -> Documents:
    if "ruby" in vars(compilation):
        compilation.ruby.finish_catalog()
    strict = compilation.settings.strict
    catalog = catalog_document(compilation.catalog, compilation.node.name, compilation.settings)
    exports = [resource_document(each, strict) for each in compilation.catalog.resources if each.exported]
    return Documents(catalog, exports)


def concluded(compilation: Compilation, documents: Documents) -> Compiled:
    catalog, exports = documents
    sources = static_sources(catalog["resources"], compilation.inputs, compilation.layout)
    messages = [Message(level, compilation.secrets.blank(text)) for level, text in compilation.messages]
    reads = compilation.inputs.read_set()
    secrets = _secrets(compilation.secrets, [*catalog["resources"], *exports], reads)
    return Compiled(catalog, exports, reads, messages, secrets, sources, compilation.inputs.probes.answers)


def _secrets(secrets: CompileSecrets, resources: list[ResourceDocument], reads: ReadSet) -> frozenset[str]:
    """What was decrypted, and those of the texts made from secrets that outlast the compile."""
    if not secrets.known:
        return frozenset()
    titles = [each["title"] for each in resources]
    for resource in resources if secrets.may_be_in(titles) else ():
        # A type may take parameters from parts of its title.
        given = resource.get("parameters", {}).values()
        secrets.derive(resource["title"], [each for each in given if type(each) is str and each in resource["title"]])
    shown = orjson.dumps([titles, [[*each["parameters"].values()] for each in resources if "parameters" in each]])
    read = [*reads.facts, *reads.queries, *reads.probes, *(path for _, path in reads.files)]
    shown += json.dumps(read, ensure_ascii=False).encode(errors="surrogatepass")
    tags = set[str]().union(*(each["tags"] for each in resources))
    # Bytes that are not text are in a catalog only as a Binary, which is listed too.
    return frozenset(filter(is_text, secrets.shown_in(shown, tags)))


def shown_text(compilation: Compilation, text: str) -> str:
    """Text for people: without secrets, and without the bytes of a binary string that are not UTF-8."""
    return compilation.inputs.secrets.blank(text).encode(errors="replace").decode()
