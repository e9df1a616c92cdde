"""What simulated runs report: mostly nothing, with drift, a deploy's changes and an outage among them."""

import random
from typing import Any

import msgspec

from benchmarks.dashboard.machines import Machine, Resource
from muster_model.report import RunReport

DIFF = """@@ -31,7 +31,7 @@
 LoginGraceTime 30
 MaxAuthTries 3
-PermitRootLogin yes
-PasswordAuthentication yes
+PermitRootLogin no
+PasswordAuthentication no
 UsePAM yes
"""
DRIFTS = {
    "File[/etc/ssh/sshd_config]": 9,
    "File[/etc/resolv.conf]": 6,
    "Service[node_exporter]": 4,
    "File[/etc/motd]": 2,
    "User[deploy]": 1,
}
DEPLOYED_HOURS_AGO = (15.0, 5.0)
OUTAGE_HOURS_AGO = 9.5


def touched(ref: str, status: str, cause: str | None, message: str | None = None) -> Resource:
    if ref.startswith("File"):
        event = {"property": "content", "previous": "{sha256}9f2c41d7", "desired": "{sha256}1be07a55", "diff": DIFF}
    else:
        event = {"property": "ensure", "previous": "stopped" if ref[0] == "S" else "absent", "desired": "present"}
    place = {"file": "modules/profile/base.pp", "line": 12, "seconds": 0.04}
    return {"ref": ref, "status": status, "cause": cause, "message": message, "events": [event], **place}


def happenings(machine: Machine, hours_ago: float, every_hours: float, chance: random.Random) -> dict[str, Any]:
    """Fields of a `Run`, or nothing for a run in which nothing happened. Lasting faults go by the node's number."""
    number, package = machine.number, f"Package[{machine.daemon}]"
    if hours_ago < 2 and machine.role == "db" and number % 3 == 0:
        error = "site/profile/manifests/db.pp:41:18: There is no value for the key profile::db::replica_of"
        return report([], error, catalog="last_good")
    if abs(hours_ago - OUTAGE_HOURS_AGO) < 0.9 and machine.centre == "fra" and chance.random() < 0.4:
        return _failure(package, "apt-get update exited with 100: the mirror does not answer")
    if hours_ago < 4 and number % 83 == 0:
        return _failure("File[/srv/app]", f"No space left on device, on {machine.name}")
    if hours_ago < 1 and number % 131 == 0:
        return _failure("Service[chrony]", f"systemctl start exited with 1 (pid {10_000 + number})")
    if number % 71 == 0:
        pending = [touched("File[/etc/resolv.conf]", "pending", "drift"), touched(package, "pending", "intended")]
        return report(pending, noop=True)
    if number % 113 == 0:
        return report([touched("Exec[apt_update]", "changed", "flapping")])
    resources = []
    if any(0 <= deployed - hours_ago < every_hours for deployed in DEPLOYED_HOURS_AGO) and number % 5 < 3:
        resources.append(touched("File[/etc/chrony/chrony.conf]", "changed", "intended"))
    if chance.random() < (0.05 if hours_ago < 8 else 0.02):
        resources.append(touched(chance.choices(list(DRIFTS), list(DRIFTS.values()))[0], "changed", "drift"))
    return report(resources) if resources else {}


def _failure(ref: str, message: str) -> dict[str, Any]:
    skipped = {"ref": "Service[node_exporter]", "status": "skipped", "message": f"It depends on {ref}, which failed"}
    return report([touched(ref, "failed", "intended", message), skipped], f"{ref}: {message}")


def report(
    resources: list[Resource], error: str | None = None, *, noop: bool = False, catalog: str = "cached"
) -> dict[str, Any]:
    counts = {name: sum(each["status"] == name for each in resources) for name in ("changed", "pending", "failed")}
    counts |= {name: sum(each.get("cause") == name for each in resources) for name in ("drift", "flapping")}
    logs = [
        {"level": "err" if each["status"] == "failed" else "notice", "source": each["ref"], "message": text}
        for each in resources
        for text in [each.get("message") or each["status"]]
    ]
    timings = {"package": 0.62, "service": 0.31, "file": 0.12, "exec": 0.05, "user": 0.01}
    body = {"seconds": 1.2, "noop": noop, "counts": counts, "resources": resources, "logs": logs, "timings": timings}
    status = "failed" if error else "changed" if counts["changed"] else "unchanged"
    return {"report": msgspec.convert(body, RunReport), "status": status, "error": error, "catalog": catalog}
