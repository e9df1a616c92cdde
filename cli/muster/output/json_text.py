"""Catalogs and values as JSON text."""

from typing import Any

import orjson


def json_bytes(document: Any) -> bytes:
    try:
        return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError:
        # orjson takes no integer past 64 bits and no deep nesting, and data files may hold both.
        import json

        return json.dumps(document, indent=2).encode() + b"\n"
