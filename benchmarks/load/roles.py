"""Records of nodes in a few roles, as a worker would send them. Each catalog has 700 resources."""

import hashlib
import time
from functools import cache

import orjson

from benchmarks.load import workload
from muster_model.reads import ReadSet
from muster_proto.messages import Compilation, CompileRecord
from muster_proto.wire.packing import compress, pack, unpack

ROLES = ("web", "db", "cache", "queue", "proxy")
RESOURCES = 700
CLASSES = 50
OWN_EVERY = 17
"""So 6% of the resources name their node, half of them in their titles."""
PLACEHOLDER = b"NODE-NAME"


def name_of(number: int) -> str:
    return f"large-{ROLES[number % len(ROLES)]}-{number}.example.com"


def _resource(role: str, number: int, edition: int, own_every: int) -> dict:
    module = f"{role if number % 2 else 'base'}::part{number % CLASSES}"
    tags = [module, *module.split("::"), "class", "profile", f"role::{role}" if number % 2 else "role"]
    if number < CLASSES:
        return {"type": "Class", "title": module.title(), "tags": tags, "exported": False, "kind": "class"}
    seed = f"{module} {number} {edition if number in (101, 402) else 0}"
    lines = [f"setting_{line} = {hashlib.sha256(f'{seed} {line}'.encode()).hexdigest()[:12]}" for line in range(8)]
    title = f"/etc/{module.replace('::', '/')}/{number}.conf"
    if number % own_every == 0:
        lines.append(f"name = {PLACEHOLDER.decode()}, edition {edition}")
        title += f".{PLACEHOLDER.decode()}" if number % (2 * OWN_EVERY) == 0 else ""
    parameters = {"ensure": "file", "owner": "root", "group": "root", "mode": "0644", "content": "\n".join(lines)}
    place = {"file": f"site-modules/{module.replace('::', '/manifests/')}.pp", "line": number % 90 + 1}
    return {"type": "File", "title": title, "tags": ["file", *tags], **place, "parameters": parameters}


@cache
def _document(role: str, edition: int, own_every: int) -> bytes:
    resources = [_resource(role, number, edition, own_every) for number in range(RESOURCES)]
    edges = [
        {"source": f"Class[{resources[number % CLASSES]['title']}]", "target": f"File[{resources[number]['title']}]"}
        for number in range(CLASSES, RESOURCES)
    ]
    classes = [each["title"].lower() for each in resources[:CLASSES]]
    catalog = {
        "tags": classes,
        "name": PLACEHOLDER.decode(),
        "resources": resources,
        "edges": edges,
        "classes": classes,
    }
    return orjson.dumps({"catalog": catalog, "sources": {}, "secrets": []})


@cache
def _reads(role: str) -> bytes:
    files = [("file", f"site-modules/{role}/manifests/part{number}.pp") for number in range(150)]
    facts = [("os", "family"), ("os", "release", "major"), ("networking", "fqdn"), ("kernel",), ("role",)]
    return pack(ReadSet(files=frozenset(files), facts=frozenset(facts)).to_json())


def record_of(name: str, edition: int, own_every: int = OWN_EVERY) -> CompileRecord:
    """A new edition changes two shared resources, each of the node's own, and five facts."""
    role = name.split("-")[1]
    document = _document(role, edition, own_every).replace(PLACEHOLDER, name.encode())
    digest = hashlib.sha256(document).hexdigest()
    empty = pack([])
    return CompileRecord(
        node=name,
        requested=time.time(),
        environment="production",
        version=f"{edition:064x}",
        facts=pack(unpack(workload.facts(name, edition)) | {"role": role}),
        catalog_digest=digest,
        compilation=Compilation(
            digest=digest, document=compress(document), exports=empty, secrets=empty, reads=_reads(role)
        ),
    )
