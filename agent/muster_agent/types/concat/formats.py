"""Merges concat fragments that are JSON or YAML documents."""

import json
import re
from collections.abc import Mapping

from muster_agent.errors import ResourceError
from muster_agent.types.concat.yaml_writer import write_yaml
from muster_language import PuppetError, Source, Value, identity, read_yaml


def combine(fragments: Mapping[str, bytes], format: str, force: bool) -> bytes:
    """`fragments` are by their references, in order."""
    documents = [_read(ref, content, format) for ref, content in fragments.items()]
    whole: Value = documents
    if "array" not in format:
        whole = {}
        for document in documents:
            whole = _merge(whole, document, force)
    if format == "yaml":
        return write_yaml(whole).encode()
    if "pretty" not in format:
        return json.dumps(whole, ensure_ascii=False, separators=(",", ":")).encode()
    text = json.dumps(whole, ensure_ascii=False, indent=2)
    # Puppet 7's Ruby spreads an empty array or hash over lines, and a node that moves over should see no change.
    text = re.sub(r"(?m)^( *)(.*)\[\](,?)$", r"\1\2[\n\n\1]\3", text)
    text = re.sub(r"(?m)^( *)(.*)\{\}(,?)$", r"\1\2{\n\1}\3", text)
    return text.encode()


def _read(ref: str, content: bytes, format: str) -> Value:
    """An error leaves the fragment's text out, since that may be secret."""
    try:
        text = content.decode("utf-8-sig")
        return read_yaml(Source(ref, text)) if format == "yaml" else json.loads(text)
    except (ValueError, PuppetError, RecursionError):
        raise ResourceError(f"{ref} is not valid {'YAML data' if format == 'yaml' else 'JSON'}") from None


def _merge(first: Value, second: Value, force: bool) -> Value:
    if second in (None, "", [], {}):
        return first
    if first in (None, "", [], {}) and type(second) in (str, list, dict):
        return second
    if type(first) is list and type(second) is list:
        return list({identity(item): item for item in first + second}.values())
    if type(first) is not dict or type(second) is not dict:
        raise ResourceError("fragments can be merged only if all are hashes or all are arrays")
    merged = first | second
    for key in first.keys() & second.keys():
        if type(first[key]) is type(second[key]) and type(first[key]) in (dict, list):
            merged[key] = _merge(first[key], second[key], force)
        elif force or _same(first[key], second[key]):
            merged[key] = first[key]
        else:
            raise ResourceError(f"two fragments give different values for {key!r}; force => true keeps the first")
    return merged


def _same(one: Value, other: Value) -> bool:
    """Python takes 1 and true for the same, and Ruby does not."""
    return bool(one == other) and (type(one) is bool) == (type(other) is bool)
