"""Facts about the running system: its kernel, uptime, user, SSH keys, Ruby and ZFS."""

import binascii
import grp
import hashlib
import os
import pwd
import re
import time
from typing import Any

from muster_agent.facts.core.machine import Machine

SSHFP_NUMBERS = {"rsa": 1, "dsa": 2, "ecdsa": 3, "ed25519": 4}
SSH_FOLDERS = ("/etc/ssh", "/usr/local/etc/ssh", "/etc", "/usr/local/etc", "/etc/opt/ssh")
ASK_RUBY = """
puts RUBY_VERSION, RUBY_PLATFORM, RbConfig::CONFIG['sitelibdir']
begin
  # Loading RubyGems takes longer than all the core facts together.
  $LOAD_PATH.concat(Dir["/usr/lib/*/rubygems-integration/*/{extensions/*/*/ruby-augeas-*,gems/ruby-augeas-*/lib}"])
  require 'augeas'
  Augeas.open(nil, nil, Augeas::NO_MODL_AUTOLOAD) { |augeas| puts augeas.get('/augeas/version') }
rescue LoadError, StandardError
end
"""


def kernel(machine: Machine) -> dict[str, Any]:
    uname = os.uname()
    numbers = re.match(r"\d+(\.\d+){0,2}", uname.release)
    version = numbers[0] if numbers else uname.release
    filesystems = (line.split() for line in machine.lines("/proc/filesystems"))
    return {
        "kernel": uname.sysname,
        "kernelrelease": uname.release,
        "kernelversion": version,
        "kernelmajversion": ".".join(version.split(".")[:2]),
        "filesystems": ",".join(sorted(row[0] for row in filesystems if len(row) == 1 and row[0] != "fuseblk")),
        "fips_enabled": machine.read("/proc/sys/crypto/fips_enabled") == "1",
        "load_averages": dict(zip(("1m", "5m", "15m"), map(float, _words(machine, "/proc/loadavg")[:3]), strict=False)),
        "system_uptime": _uptime(_words(machine, "/proc/uptime")),
    }


def _words(machine: Machine, path: str) -> list[str]:
    return (machine.read(path) or "").split()


def _uptime(words: list[str]) -> dict[str, Any] | None:
    if not words:
        return None
    seconds = int(float(words[0]))
    hours, days = seconds // 3600, seconds // 86400
    text = {0: f"{hours}:{seconds // 60 % 60:02} hours", 1: "1 day"}.get(days, f"{days} days")
    return {"seconds": seconds, "hours": hours, "days": days, "uptime": text}


def session(machine: Machine) -> dict[str, Any]:
    uid, gid = os.getuid(), os.getgid()
    identity: dict[str, Any] = {"uid": uid, "gid": gid, "privileged": uid == 0}
    try:
        identity |= {"user": pwd.getpwuid(uid).pw_name, "group": grp.getgrgid(gid).gr_name}
    except KeyError:
        # Containers often run under a number that has no name.
        identity |= {"user": str(uid), "group": str(gid)}
    return {"identity": identity, "path": os.environ.get("PATH"), "timezone": time.localtime().tm_zone}


def ssh_keys(machine: Machine) -> dict[str, Any]:
    keys = {}
    for folder in SSH_FOLDERS:
        for name, number in SSHFP_NUMBERS.items():
            try:
                kind, key = _words(machine, f"{folder}/ssh_host_{name}_key.pub")[:2]
                blob = binascii.a2b_base64(key)
            except ValueError:
                continue
            fingerprints = {
                "sha1": f"SSHFP {number} 1 {hashlib.sha1(blob, usedforsecurity=False).hexdigest()}",
                "sha256": f"SSHFP {number} 2 {hashlib.sha256(blob).hexdigest()}",
            }
            keys[name] = {"fingerprints": fingerprints, "key": key, "type": kind}
    return {"ssh": keys or None}


def ruby(machine: Machine) -> dict[str, Any]:
    answers = machine.run("ruby", "--disable-gems", "-rrbconfig", "-e", ASK_RUBY).splitlines()
    return {
        "ruby": dict(zip(("version", "platform", "sitedir"), answers, strict=False)) or None,
        "augeas": {"version": answers[3]} if len(answers) > 3 else None,
    }


def zfs(machine: Machine) -> dict[str, Any]:
    if not machine.exists("/dev/zfs"):
        return {}
    facts: dict[str, str] = {}
    for tool in ("zfs", "zpool"):
        listing = machine.run(tool, "upgrade", "-v")
        numbers = re.findall(r"^\s+(\d+)\s", listing, re.MULTILINE)
        flags = re.findall(r"^([a-z0-9_]+)\s*(?:\(read-only compatible\))?\s*$", listing, re.MULTILINE)
        if numbers:
            facts |= {f"{tool}_featurenumbers": ",".join(numbers), f"{tool}_version": "5000" if flags else numbers[-1]}
        if flags:
            facts[f"{tool}_featureflags"] = ",".join(flags)
    return facts
