"""The code, facts and reports of simulated nodes. Those named large-* have 700 resources, and the rest 10."""

from muster_agent.engine.result import ApplyResult
from muster_model.report import Event, Log, Outcome
from muster_proto.wire.packing import pack

SITE = """
$count = if $trusted['certname'] =~ /^large-/ { 700 } else { 10 }
$count.each |$number| {
  file { "/srv/site/${number}.conf": content => "${number} of ${facts['networking']['fqdn']}, edition EDITION" }
}
"""
CHANGES = 20


def is_large(name: str) -> bool:
    return name.startswith("large-")


def code(edition: int) -> dict[str, str]:
    return {"manifests/site.pp": SITE.replace("EDITION", str(edition))}


def facts(name: str, run: int) -> bytes:
    """About 300 values on a large node and 30 on a small one. Five change with each run."""
    mounts = {
        f"/srv/volume{number}": {"device": f"/dev/sd{number}", "filesystem": "ext4", "size_bytes": number << 30}
        for number in range(96 if is_large(name) else 6)
    }
    return pack(
        {
            "networking": {"fqdn": name, "hostname": name.partition(".")[0]},
            "os": {"family": "Debian", "name": "Debian", "release": {"major": "12", "full": "12.5"}},
            "kernel": "Linux",
            "mountpoints": mounts,
            "system_uptime": {"seconds": 1800 * run},
            "load_averages": {"1m": run % 7 / 10, "5m": run % 11 / 10, "15m": run % 13 / 10},
            "memory": {"system": {"available_bytes": 2**30 + run}},
        }
    )


def details(name: str, changed: bool) -> bytes:
    """What the apply engine would say, which lists only the resources that changed."""
    total = 700 if is_large(name) else 10
    report = ApplyResult(seconds=1.5, total=total, timings={"file": 1.2, "facts": 0.3})
    for number in range(min(CHANGES, total) if changed else 0):
        title = f"/srv/site/{number}.conf"
        event = Event("content", "{sha256}" + "a" * 64, "{sha256}" + "b" * 64, "changed", "-a\n+b\n")
        outcome = Outcome(
            ref=f"File[{title}]",
            type="file",
            title=title,
            file="manifests/site.pp",
            line=4,
            path=["Stage[main]", "Class[Main]"],
            status="changed",
            cause="intended" if number else "drift",
            events=[event],
        )
        report.resources.append(outcome)
        report.logs.append(Log(level="notice", source=outcome.ref, message="content changed"))
    return pack(report.to_json())
