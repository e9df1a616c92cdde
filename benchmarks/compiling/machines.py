"""Made-up nodes for the benchmark's control repo, whose facts have the shape and size of Facter's."""

import random
import uuid
from typing import Any, NamedTuple

ROLES = ("web", "db", "mysql", "lb", "cache", "mon")
DATACENTERS = ("ams", "nyc", "sfo")
SIZES = ((2, 4), (4, 16), (8, 32), (32, 128))
"""Processors and GiB."""
MOUNTS = [
    "/",
    "/boot",
    "/home",
    "/srv",
    "/var",
    "/var/log",
    "/run",
    "/run/lock",
    "/dev",
    "/dev/shm",
    "/dev/pts",
    "/dev/mqueue",
    "/tmp",
]
PAGE = 4096

Facts = dict[str, Any]


class System(NamedTuple):
    name: str
    major: str
    full: str
    codename: str
    kernel: str


DEBIAN = System("Debian", "12", "12.5", "bookworm", "6.1.0")
UBUNTU = System("Ubuntu", "22.04", "22.04", "jammy", "5.15.0")


def mixed_node(number: int) -> tuple[str, Facts]:
    """Roles take turns. Systems and sizes are drawn, and no two nodes have quite the same memory."""
    chance = random.Random(number)
    turn, role = divmod(number, len(ROLES))
    host, domain = f"{ROLES[role]}{turn + 1:02}", f"{DATACENTERS[turn % len(DATACENTERS)]}.example.com"
    system = chance.choice((DEBIAN, DEBIAN, UBUNTU))
    cores, gibibytes = chance.choice(SIZES)
    memory = (gibibytes * 2**30 * 97 // 100 // PAGE - chance.randrange(4096)) * PAGE
    facts = _software(system) | _hardware(chance, cores, memory) | _network(chance, number, host, domain)
    return f"{host}.{domain}", facts


def _software(system: System) -> Facts:
    release = {"full": system.full, "major": system.major}
    distro = {"id": system.name, "codename": system.codename, "release": release}
    family = {"name": system.name, "family": "Debian", "architecture": "amd64", "hardware": "x86_64"}
    return {
        "os": family | {"release": release, "distro": distro, "selinux": {"enabled": False}},
        "osfamily": "Debian",
        "operatingsystem": system.name,
        "operatingsystemrelease": system.full,
        "operatingsystemmajrelease": system.major,
        "lsbdistid": system.name,
        "lsbdistcodename": system.codename,
        "lsbdistrelease": system.full,
        "lsbmajdistrelease": system.major,
        "architecture": "amd64",
        "kernel": "Linux",
        "kernelversion": system.kernel,
        "kernelrelease": f"{system.kernel}-18-amd64",
        "path": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        "identity": {"user": "root", "uid": 0, "group": "root", "gid": 0, "privileged": True},
        "root_home": "/root",
        "service_provider": "systemd",
        "puppetversion": "7.23.0",
        "clientversion": "7.23.0",
        "ruby": {"version": "3.1.2", "platform": "x86_64-linux-gnu"},
        "timezone": "UTC",
    }


def _hardware(chance: random.Random, cores: int, memory: int) -> Facts:
    serial = str(uuid.UUID(int=chance.getrandbits(128)))
    return {
        "is_virtual": True,
        "virtual": "kvm",
        "dmi": {"manufacturer": "Example", "product": {"name": "Virtual machine", "uuid": serial}},
        "processors": {"count": cores, "isa": "x86_64", "models": ["Example Processor at 2.80GHz"] * cores},
        "processorcount": cores,
        **{f"processor{core}": "Example Processor at 2.80GHz" for core in range(cores)},
        "memory": {"system": _usage(chance, memory, "total"), "swap": _usage(chance, 2**31, "total")},
        "memorysize": _size(memory),
        "memorysize_mb": memory / 2**20,
        "disks": {name: {"size": _size(2**37), "size_bytes": 2**37, "type": "ssd"} for name in ("vda", "vdb")},
        "mountpoints": {
            mount: _usage(chance, 2**34, "size")
            | {"device": f"/dev/vda{place}", "filesystem": "ext4", "options": ["rw", "relatime", "nosuid", "nodev"]}
            for place, mount in enumerate(MOUNTS, 1)
        },
    }


def _network(chance: random.Random, number: int, host: str, domain: str) -> Facts:
    name, address = f"{host}.{domain}", "10.{}.{}.{}".format(*number.to_bytes(3))
    binding = {"address": address, "netmask": "255.0.0.0", "network": "10.0.0.0"}
    link = {"ip": address, "ip6": f"2001:db8::{number:x}", "mac": "02:" + chance.randbytes(5).hex(":"), "mtu": 1500}
    loopback = {"ip": "127.0.0.1", "ip6": "::1", "mtu": 65536}
    names = {"fqdn": name, "hostname": host, "domain": domain}
    interfaces = {"eth0": link | {"bindings": [binding]}, "lo": loopback}
    keys = {kind: chance.randbytes(size).hex() for kind, size in (("rsa", 280), ("ecdsa", 70), ("ed25519", 34))}
    prints = {kind: {"sha1": chance.randbytes(20).hex(), "sha256": chance.randbytes(32).hex()} for kind in keys}
    return {
        **names,
        "clientcert": name,
        "networking": names | link | {"primary": "eth0", "interfaces": interfaces},
        "ipaddress": address,
        **{f"{detail}_{each}": value for each in interfaces for detail, value in interfaces[each].items()},
        "ssh": {kind: {"type": f"ssh-{kind}", "key": key, "fingerprints": prints[kind]} for kind, key in keys.items()},
        **{f"ssh{kind}key": key for kind, key in keys.items()},
        **{f"sshfp_{kind}": "\n".join(pair.values()) for kind, pair in prints.items()},
    }


def _usage(chance: random.Random, total: int, word: str) -> Facts:
    used = chance.randrange(total)
    amounts = {word: total, "used": used, "available": total - used}
    in_bytes = {f"{name}_bytes": amount for name, amount in amounts.items()}
    return {name: _size(amount) for name, amount in amounts.items()} | in_bytes | {"capacity": f"{used / total:.2%}"}


def _size(amount: int) -> str:
    return f"{amount / 2**30:.2f} GiB"
