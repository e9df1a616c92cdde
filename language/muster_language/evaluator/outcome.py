"""Gathers what a compile gives, once its catalog is built."""

from operator import itemgetter
from typing import NamedTuple

from muster_language.catalog.binary_strings import is_text
from muster_language.catalog.document import catalog_document, resource_document
from muster_language.catalog.sources import Entries, static_sources
from muster_language.code.probes import Probe
from muster_language.code.secrets import CompileSecrets
from muster_language.code.value_texts import data_json
from muster_language.evaluator.compilation import Compilation, Message
from muster_language.evaluator.documents import Documents
from muster_model.catalog import CatalogDocument, ResourceDocument
from muster_model.reads import ReadSet


class Compiled(NamedTuple):
    """All that one compile gave."""

    documents: Documents
    reads: ReadSet
    messages: list[Message]
    secrets: frozenset[str]
    sources: dict[str, Entries | None]
    probes: dict[Probe, str]
    """The answer to each read outside the code, in the order of asking."""

    @property
    def catalog(self) -> CatalogDocument:
        return self.documents.catalog

    @property
    def exports(self) -> list[ResourceDocument]:
        return self.documents.exports


def written_out(compilation: Compilation) -> Documents:
    if "ruby" in vars(compilation):
        compilation.ruby.finish_catalog()
    strict = compilation.settings.strict
    catalog = catalog_document(compilation.catalog, compilation.node.name, compilation.settings)
    exports = [resource_document(each, strict) for each in compilation.catalog.resources if each.exported]
    return Documents(catalog, exports)


def concluded(compilation: Compilation, documents: Documents) -> Compiled:
    inputs = compilation.inputs
    sources = static_sources(documents.with_sources(), inputs, compilation.layout)
    messages = [Message(level, compilation.secrets.blank(text)) for level, text in compilation.messages]
    reads = inputs.read_set()
    secrets = _secrets(compilation.secrets, documents, reads)
    return Compiled(documents, reads, messages, secrets, sources, inputs.probes.answers)


def _secrets(secrets: CompileSecrets, documents: Documents, reads: ReadSet) -> frozenset[str]:
    """What was decrypted, and those of the texts made from secrets that outlast the compile."""
    if not secrets.known:
        return frozenset()
    shown = documents.shown()
    for resource in [*documents.catalog["resources"], *documents.exports] if secrets.may_be_in(shown.titles) else ():
        # A type may take parameters from parts of its title.
        given = resource.get("parameters", {}).values()
        secrets.derive(resource["title"], [each for each in given if type(each) is str and each in resource["title"]])
    read = data_json([*reads.facts, *reads.queries, *reads.probes, *map(itemgetter(1), reads.files)])
    # Bytes that are not text are in a catalog only as a Binary, which is listed too.
    return frozenset(filter(is_text, secrets.shown_in(shown.values + read, shown.tags)))


def shown_text(compilation: Compilation, text: str) -> str:
    """Text for people: without secrets, and without the bytes of a binary string that are not UTF-8."""
    return compilation.inputs.secrets.blank(text).encode(errors="replace").decode()
