"""Merges concat fragments that are JSON or YAML documents."""

import json
import re
from collections.abc import Mapping
from typing import Any

import yaml

from muster_agent.errors import ResourceError
from muster_language.values import identity


class _RubyStyle(yaml.SafeDumper):
    """Quotes text and writes undef as Ruby does."""

    def represent_data(self, data: Any) -> yaml.Node:
        if data is None:
            return yaml.ScalarNode("tag:yaml.org,2002:null", "")
        if type(data) is not str:
            return super().represent_data(data)
        quoted = data in ("y", "n") or re.fullmatch(r'\W[^"]*', data)
        return yaml.ScalarNode(
            "tag:yaml.org,2002:str", data, style="|" if "\n" in data[:-1] else '"' if quoted else None
        )


def combine(fragments: Mapping[str, bytes], format: str, force: bool) -> bytes:
    documents = [_read(ref, content, format) for ref, content in fragments.items()]
    whole: Any = documents
    if "array" not in format:
        whole = {}
        for document in documents:
            whole = _merge(whole, document, force)
    if format == "yaml":
        text = yaml.dump(whole, Dumper=_RubyStyle, explicit_start=True, sort_keys=False, allow_unicode=True, width=80)
    elif "pretty" in format:
        text = json.dumps(whole, ensure_ascii=False, indent=2)
        # Puppet 7's Ruby spreads an empty array or hash over lines, and a node that moves over should see no change.
        text = re.sub(r"(?m)^( *)(.*)\[\](,?)$", r"\1\2[\n\n\1]\3", text)
        text = re.sub(r"(?m)^( +)(.*)\{\}(,?)$", r"\1\2{\n\1}\3", text)
    else:
        text = json.dumps(whole, ensure_ascii=False, separators=(",", ":"))
    return text.encode()


def _read(ref: str, content: bytes, format: str) -> Any:
    try:
        return yaml.safe_load(content) if format == "yaml" else json.loads(content)
    except (ValueError, yaml.YAMLError, RecursionError):
        raise ResourceError(f"{ref} is not valid {'YAML' if format == 'yaml' else 'JSON'}") from None


def _merge(first: Any, second: Any, force: bool) -> Any:
    if not second or not first:
        return first or second or first
    if type(first) is list and type(second) is list:
        return list({identity(item): item for item in first + second}.values())
    if type(first) is not dict or type(second) is not dict:
        raise ResourceError("fragments can be merged only if all are hashes or all are arrays")
    merged = first | second
    for key in first.keys() & second.keys():
        if type(first[key]) is type(second[key]) and type(first[key]) in (dict, list):
            merged[key] = _merge(first[key], second[key], force)
        elif force or first[key] == second[key]:
            merged[key] = first[key]
        else:
            raise ResourceError(f"two fragments give different values for {key!r}; force => true keeps the first")
    return merged
