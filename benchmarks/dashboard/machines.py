"""Simulated nodes: their names, facts and catalogs."""

import random
from dataclasses import dataclass
from typing import Any

ROLES = {"web": 30, "api": 22, "batch": 16, "db": 9, "cache": 8, "search": 7, "queue": 5, "edge": 3}
DAEMONS = {"web": "nginx", "db": "postgresql", "cache": "redis", "search": "opensearch", "edge": "haproxy"}
SYSTEMS = [("Debian", "12"), ("Debian", "12"), ("Ubuntu", "24.04"), ("Rocky", "9")]
Resource = dict[str, Any]


@dataclass(frozen=True)
class Machine:
    number: int
    role: str
    centre: str
    environment: str

    @property
    def name(self) -> str:
        return f"{self.role}{self.number:04}.{self.centre}.example.com"

    @property
    def daemon(self) -> str:
        return DAEMONS.get(self.role, "app")

    def facts(self, extra: int = 0) -> dict[str, Any]:
        system, release = SYSTEMS[self.number % len(SYSTEMS)]
        address = f"10.{self.number // 62500}.{self.number // 250 % 250}.{self.number % 250 + 1}"
        return {
            "datacenter": self.centre,
            "is_virtual": True,
            "kernel": "Linux",
            "memory": {"system": {"total": "15.6 GiB", "total_bytes": 16_750_372_454}},
            "networking": {"fqdn": self.name, "hostname": self.name.partition(".")[0], "ip": address},
            "os": {"name": system, "architecture": "amd64", "release": {"full": release, "major": release}},
            "processors": {"count": 4, "models": ["AMD EPYC"] * 4},
            **({"sysctl": {f"setting_{each}": each for each in range(extra)}} if extra else {}),
        }

    def catalog(self, extra_services: int = 0) -> dict[str, Any]:
        role, profile = f"Role::{self.role.title()}", f"Profile::{self.role.title()}"
        classes: dict[str, list[Resource]] = {
            role: [],
            "Apt": [
                _resource("File", "/etc/apt/sources.list", notify="Exec[apt_update]"),
                _resource("Exec", "apt_update"),
            ],
            "Profile::Base": [_resource("File", "/etc/motd"), _resource("File", "/etc/resolv.conf")],
            "Ssh": _service("ssh", "/etc/ssh/sshd_config"),
            "Chrony": _service("chrony", "/etc/chrony/chrony.conf"),
            self.daemon.title(): _service(self.daemon, f"/etc/{self.daemon}/{self.daemon}.conf"),
            profile: [
                _resource("User", "deploy", ensure="present", require="Class[Profile::Base]"),
                _resource("File", "/srv/app", require="User[deploy]", notify=f"Service[{self.daemon}]"),
            ],
            "Profile::Monitoring": [_resource("Service", "node_exporter", require=f"Service[{self.daemon}]")],
        }
        for each in range(extra_services):
            classes[f"Extra{each}"] = _service(f"extra{each}", *(f"/etc/extra{each}/{n}.conf" for n in range(17)))
        resources, edges = [], []
        for title, members in classes.items():
            place = {"file": f"modules/{title.lower().replace('::', '/')}.pp"}
            resources += [_resource("Class", title), *({**each, **place, "line": 3} for each in members)]
            edges += [{"source": f"Class[{title}]", "target": f"{each['type']}[{each['title']}]"} for each in members]
        return {"name": self.name, "resources": resources, "edges": edges}


def make_machines(count: int, chance: random.Random) -> list[Machine]:
    roles = chance.choices(list(ROLES), list(ROLES.values()), k=count)
    return [
        Machine(number, role, chance.choice(("ams", "fra", "iad")), "staging" if number % 12 == 0 else "production")
        for number, role in enumerate(roles, 1)
    ]


def _resource(kind: str, title: str, **parameters: Any) -> Resource:
    return {"type": kind, "title": title, "tags": [kind.lower()], "parameters": parameters}


def _service(name: str, *files: str) -> list[Resource]:
    settings = {"mode": "0644", "content": "# Managed by muster\nlog_level = info\n", "require": f"Package[{name}]"}
    return [
        _resource("Package", name, ensure="installed", require="Exec[apt_update]"),
        *(_resource("File", path, **settings, notify=f"Service[{name}]") for path in files),
        _resource("Service", name, ensure="running", enable=True),
    ]
