"""A small fleet that both muster and PuppetDB are loaded with, in terms that are neither's."""

import uuid
from dataclasses import dataclass, field

START = 1_767_225_600  # 2026-01-01
HOUR = 3600
VERSION = "0123456789ab" * 4
RELEASE = "8.10.0"
SECONDS = 12.5
RETIRED = "old.example.com"


@dataclass
class Change:
    kind: str
    title: str
    status: str
    property: str | None = "ensure"
    old: str | None = "absent"
    new: str | None = "present"
    corrective: bool = False
    message: str | None = None
    within: str = "Aa"


@dataclass
class SampleRun:
    id: str
    at: float
    status: str
    changes: list[Change]
    noop: bool = False


@dataclass
class SampleNode:
    name: str
    environment: str
    at: float
    extensions: dict
    facts: dict
    resources: list = field(default_factory=list)
    exports: list = field(default_factory=list)
    runs: list[SampleRun] = field(default_factory=list)


def _resource(kind, title, tags=(), line=None, **parameters):
    place = {"file": f"/code/{kind.lower()}.pp", "line": line} if line else {}
    return {"type": kind, "title": title, "tags": sorted({kind.lower(), *tags}), **place, "parameters": parameters}


def _facts(number, name):
    family, release = [("Debian", "12"), ("RedHat", "9"), ("Debian", "11")][number % 3]
    address = f"10.0.{number % 2}.{number + 1}"
    interfaces = {"eth0": {"ip": address, "mtu": 1500}, "lo": {"ip": "127.0.0.1", "mtu": 65536}}
    facts = {
        "os": {"family": family, "release": {"major": release, "full": f"{release}.{number}"}},
        "kernel": "Linux",
        "ipaddress": address,
        "networking": {"fqdn": name, "interfaces": interfaces},
        "cpus": 2 ** (number % 4),
        "load": number / 4,
        "is_virtual": number % 2 == 0,
        "disks": [{"name": f"sd{letter}", "size": 100 * (number + 1)} for letter in "abc"[: number % 3 + 1]],
        "roles": ["base", "db" if name.startswith("db") else "web"],
        "ssh": {"rsa": {"key": f"AAAA{number}"}},
        "mixed": [4, "4", True, "many", 2.5, ["x"], {"a": 1}][number],
    }
    if number < 4:
        facts["cluster"] = "ab"[number % 2]
    if number == 1:
        facts |= {"a.b": {"c d": 'say "é"\n'}, "empty": {}, "nothing": {"here": None}}
    return facts


def _resources(number, name):
    is_db = name.startswith("db")
    resources = [
        _resource("Class", "Main"),
        _resource("Class", "Aa", ["aa", "x"] if number % 2 else ["aa"], port=8000 + number % 3, names=["one", name]),
        _resource("File", "/etc/motd", ["aa"], 3, ensure="file", content=f"Welcome to {name}", mode="0644"),
        _resource("Package", "nginx" if not is_db else "postgresql", ["aa"], 10 + number, ensure="installed"),
        _resource(
            "Service", "app", ["aa"], 20, enable=True, subscribe="File[/etc/motd]", limits={"files": 1024 * number}
        ),
    ]
    if is_db:
        resources.append(_resource("Class", "Bb", ["bb"], replica=number == 4))
        resources.append(_resource("Aa", f"pool{number}", ["bb"], 5, size=number, require=["Service[app]"]))
    if number in (0, 1, 2, 4):
        settings = [{"zone": "b"}, {"zone": "a"}, {"zone": "a", "w": 2}, None, {"zz": 1}][number]
        resources.append(_resource("Class", "Aa::Bb", ["aa::bb", "aa", "bb"], **settings))
        resources.append(_resource("Aa::Bb", f"site{9 - number}", ["aa"], 7, **settings))
    if number in (1, 2, 3):
        resources.append(_resource("Class", "Cc", ["cc"]))
        resources.append(_resource("Cc", "s" if number < 3 else "t", ["cc"], 1, before="Service[app]"))
    return resources


def _exports(number, name):
    exports = [_resource("Sshkey", name, [], 30, ensure="absent" if number == 2 else "present", key=f"AAAA{number}")]
    if number % 2:
        exports.append(_resource("Aa", f"member-{name}", ["a::b", "a", "b"], 31, weight=number))
    return [each | {"exported": True} for each in exports]


def _runs(number):
    first = [Change("File", "/etc/motd", "success"), Change("Package", "nginx", "success", new="1.22")]
    second = [
        ("unchanged", []),
        ("changed", [Change("File", "/etc/motd", "success", "mode", "0600", "0644", corrective=True)]),
        (
            "failed",
            [
                Change("Package", "nginx", "failure", message="no such package"),
                Change("Service", "app", "skipped", None, None, None, within="Bb"),
            ],
        ),
        ("unchanged", [Change("Service", "app", "noop", old="stopped", new="running")]),
    ][number % 4]
    ids = [str(uuid.UUID(int=100 * number + run)) for run in (1, 2)]
    return [
        SampleRun(ids[0], START + number * HOUR, "changed", first),
        SampleRun(ids[1], START + (30 + 11 * number) * HOUR, *second, noop=number % 4 == 3),
    ]


def sample_nodes():
    names = [f"{host}.example.com" for host in ("node1", "web2", "web3", "db4", "db5", "bare6")]
    nodes = []
    for number, name in enumerate([*names, RETIRED]):
        extensions = {"pp_role": name[:2]} if number < 5 else {}
        environment = "testing" if number == 2 else "production"
        node = SampleNode(name, environment, START + number * HOUR, extensions, _facts(number, name))
        if number < 5:
            node.resources, node.exports, node.runs = _resources(number, name), _exports(number, name), _runs(number)
        nodes.append(node)
    return nodes


def containment(node):
    """Pairs of a container and a resource."""
    return [(node.resources[0], each) for each in node.resources[1:]]
