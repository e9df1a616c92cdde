"""The `os` fact: the distribution, its release, and SELinux."""

import os
import re
from typing import Any

from muster_agent.facts.core.machine import Machine, fields

FAMILIES = {
    "RedHat": "rhel redhat fedora centos scientific cloudlinux ol amzn virtuozzo photon mariner azurelinux",
    "Debian": "debian ubuntu linuxmint devuan raspbian",
    "Suse": "suse sles sles_sap sled opensuse opensuse-leap opensuse-tumbleweed",
    "Archlinux": "arch manjaro",
    "Gentoo": "gentoo",
}
NAMES = {
    "rhel": "RedHat",
    "ol": "OracleLinux",
    "arch": "Archlinux",
    "manjaro": "Manjarolinux",
    "linuxmint": "Linuxmint",
    "virtuozzo": "VirtuozzoLinux",
    "mariner": "Mariner",
    "azurelinux": "AzureLinux",
    "sles_sap": "SLES",
}


def distribution(machine: Machine) -> dict[str, Any]:
    release = fields(machine.lines("/etc/os-release") or machine.lines("/usr/lib/os-release"), "=")
    identifier = release.get("ID", "rhel" if machine.exists("/etc/redhat-release") else "linux").lower()
    kin = [identifier, *release.get("ID_LIKE", "").split()]
    family = next((name for each in kin for name, ids in FAMILIES.items() if each in ids.split()), None)
    lsb = fields(machine.run("lsb_release", "-a").splitlines(), ":")
    hardware = os.uname().machine
    facts: dict[str, Any] = {
        "name": NAMES.get(identifier) or (release.get("NAME") or "Linux").split()[0],
        "family": family or identifier.capitalize(),
        "hardware": hardware,
        "architecture": _architecture(hardware, family),
        "selinux": _selinux(machine),
    }
    if family == "Debian":
        facts |= _debian(machine, release, "ubuntu" in kin)
    elif family == "RedHat":
        facts |= _red_hat(machine, release)
    elif family == "Suse":
        facts |= _suse(release)
    else:
        version = machine.read("/etc/alpine-release") or release.get("VERSION_ID")
        facts["release"] = _release(version or os.uname().release)
        if lsb:
            facts["distro"] = _distro(
                lsb.get("Distributor ID"), lsb.get("Codename"), lsb.get("Description"), _release(lsb.get("Release"))
            )
    if "LSB Version" in lsb:
        facts["distro"]["specification"] = lsb["LSB Version"]
    return {"os": facts, "lsb": lsb or None}


def _architecture(hardware: str, family: str | None) -> str:
    if re.fullmatch(r"i[3-6]86", hardware):
        return "i386"
    return "amd64" if hardware == "x86_64" and family in ("Debian", "Gentoo") else hardware


def _release(version: str | None) -> dict[str, str] | None:
    if not version:
        return None
    return {"full": version, **dict(zip(("major", "minor"), version.split("."), strict=False))}


def _distro(
    identifier: str | None, codename: str | None, description: str | None, release: dict[str, str] | None
) -> dict[str, Any]:
    return {"id": identifier, "codename": codename, "description": description, "release": release}


def _debian(machine: Machine, release: dict[str, str], ubuntu: bool) -> dict[str, Any]:
    if ubuntu:
        # 22.04 is one major release.
        version = release.get("VERSION_ID", "")
        numbers: dict[str, str] | None = {"full": version, "major": version}
        if release["ID"] == "linuxmint":
            numbers = _release(version.partition(".")[0])
    else:
        numbers = _release(machine.read("/etc/devuan_version") or machine.read("/etc/debian_version"))
    bracketed = re.search(r"\((\w+)", release.get("VERSION", ""))
    codename = release.get("VERSION_CODENAME") or (bracketed[1].lower() if bracketed else None)
    distro = _distro(release["ID"].capitalize(), codename, release.get("PRETTY_NAME"), numbers)
    return {"release": numbers, "distro": distro}


def _red_hat(machine: Machine, release: dict[str, str]) -> dict[str, Any]:
    # Oracle Linux passes for Red Hat in `distro`, and only its `release` is its own.
    oracle = machine.read("/etc/oracle-release") or ""
    banner = machine.read("/etc/redhat-release") or oracle or machine.read("/etc/system-release") or ""
    parts = re.match(r"(.*?) release (\S+)(?:.*\((.*)\))?", banner)
    if not parts:
        numbers = _release(release.get("VERSION_ID"))
        return {"release": numbers, "distro": _distro(release.get("NAME"), None, release.get("PRETTY_NAME"), numbers)}
    vendor = "".join(word for word in parts[1].split() if word.lower() != "linux")
    numbers = _release(parts[2])
    codename = parts[3] or ("n/a" if release.get("ID") == "amzn" else None)
    facts = {"release": numbers, "distro": _distro(vendor, codename, banner, numbers)}
    if own_version := re.search(r" release (\S+)", oracle):
        facts["release"] = _release(own_version[1])
    if release:
        return facts
    return facts | {"name": "RedHat" if vendor.startswith("RedHat") else vendor}


def _suse(release: dict[str, str]) -> dict[str, Any]:
    version = release.get("VERSION_ID", "")
    numbers = _release(version if "." in version else f"{version}.0")
    vendor = "SUSE LINUX" if version.startswith("12") else "SUSE"
    codename = release.get("VERSION_CODENAME") or "n/a"
    return {"release": numbers, "distro": _distro(vendor, codename, release.get("PRETTY_NAME"), numbers)}


def _selinux(machine: Machine) -> dict[str, Any]:
    mounts = (line.split() for line in machine.lines("/proc/self/mounts"))
    folder = next((mount[1] for mount in mounts if mount[2:3] == ["selinuxfs"]), None)
    config = fields(machine.lines("/etc/selinux/config"), "=")
    if not folder or not config:
        return {"enabled": False}
    enforced = machine.read(f"{folder}/enforce") == "1"
    return {
        "enabled": True,
        "enforced": enforced,
        "current_mode": "enforcing" if enforced else "permissive",
        "config_mode": config.get("SELINUX"),
        "config_policy": config.get("SELINUXTYPE"),
        "policy_version": machine.read(f"{folder}/policyvers"),
    }
