"""Parses and validates manifests and EPP templates."""

from collections.abc import Callable

from muster_language.errors import Place, PuppetError, Source
from muster_language.syntax import definitions, nodes
from muster_language.syntax.grammar import Parser
from muster_language.syntax.limits import MAX_CHARACTERS, TOO_DEEP
from muster_language.syntax.scanner import scan
from muster_language.syntax.tokens import Token


def parse_manifest(source: Source, rewrite: Callable[[list[Token]], list[Token]] | None = None) -> nodes.Manifest:
    """`rewrite` is for a dialect, whose tokens it turns into those of the language."""
    parser = _parser(source, template=False)
    if rewrite:
        parser = Parser(source, rewrite(parser.tokens))
    try:
        body = parser.statements("END", 0)
    except RecursionError:
        raise parser.error(TOO_DEEP) from None
    parser.rules.finish(parser.definitions, body)
    return nodes.Manifest(source, body, parser.definitions, parser.rules.first_repeated_key())


def parse_template(source: Source) -> nodes.Template:
    parser = _parser(source, template=True)
    parameters = None
    try:
        if parser.skip("|"):
            parameters = definitions.parameters(parser, "|")
            parser.rules.named_parameters(parameters, "A template")
        body = parser.statements("END", 0)
    except RecursionError:
        raise parser.error(TOO_DEEP) from None
    parser.rules.finish(parser.definitions, None)
    return nodes.Template(source, parameters, body, parser.rules.first_repeated_key())


def _parser(source: Source, template: bool) -> Parser:
    top = Place(source, 0, 1)
    if len(source.text) > MAX_CHARACTERS:
        raise PuppetError(f"This file is too large: the limit is {MAX_CHARACTERS:,} characters", top)
    if source.text.startswith("\ufeff"):
        raise PuppetError("Puppet code can't start with a byte order mark", top, "Save it as UTF-8 without a BOM.")
    try:
        return Parser(source, scan(source.text, template))
    except RecursionError:
        raise PuppetError(TOO_DEEP, top) from None
