"""Queries of the sample fleet, and what PuppetDB 7.12.1 answered. Its database sorted text by bytes."""

import json
from pathlib import Path

QUERIES = Path(__file__).with_name("queries.txt")
ANSWERS = Path(__file__).with_name("answers.jsonl")
OWN = {"hash", "latest_report_hash", "report", "resource", "href", "metrics", "logs", "deactivated"}
OWN |= {"timestamp", "facts_timestamp", "catalog_timestamp", "receive_time", "report_receive_time"}
"""Each store makes up these values, so they are compared only for being there."""
ENTERPRISE = {"corrective_change", "latest_report_corrective_change"}
"""Open-source PuppetDB has null for these, and muster has their values."""
UNORDERED = {"tags", "data"}


def read_queries():
    return [line for line in QUERIES.read_text().splitlines() if line and not line.startswith("#")]


def read_answers():
    return dict(map(json.loads, ANSWERS.read_text().splitlines()))


def canonical(value):
    return json.dumps(value, sort_keys=True)


def comparable_rows(value, key=None):
    if key in ENTERPRISE:
        return None
    if key in OWN and value is not None:
        return "*"
    if isinstance(value, dict):
        return {name: comparable_rows(entry, name) for name, entry in value.items()}
    if isinstance(value, list):
        entries = list(map(comparable_rows, value))
        return sorted(entries, key=canonical) if key in UNORDERED else entries
    if isinstance(value, float):
        return int(value) if value.is_integer() else round(value, 9)
    return value
