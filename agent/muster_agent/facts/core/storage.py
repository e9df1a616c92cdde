"""Facts about disks, partitions and mounted file systems."""

import os
import re
from typing import Any

from muster_agent.facts.core.machine import Machine, fields, sizes

SECTOR = 512
BLKID_TAGS = {"TYPE": "filesystem", "UUID": "uuid", "LABEL": "label", "PARTUUID": "partuuid", "PARTLABEL": "partlabel"}


def disks(machine: Machine) -> dict[str, Any]:
    facts = {}
    for name in machine.names("/sys/block"):
        folder = f"/sys/block/{name}"
        if not machine.exists(f"{folder}/device"):
            continue
        udev = fields(machine.lines(f"/run/udev/data/b{machine.read(f'{folder}/dev')}"), "=")
        serial = udev.get("E:ID_SCSI_SERIAL") or udev.get("E:ID_SERIAL_SHORT") or udev.get("E:ID_SERIAL")
        facts[name] = {
            "model": machine.read(f"{folder}/device/model"),
            "vendor": machine.read(f"{folder}/device/vendor"),
            "serial": serial or machine.read(f"{folder}/device/serial"),
            "wwn": udev.get("E:ID_WWN_WITH_EXTENSION") or udev.get("E:ID_WWN"),
            "type": "ssd" if machine.read(f"{folder}/queue/rotational") == "0" else "hdd",
            **_size(machine, folder),
        }
    return {"disks": facts or None}


def _size(machine: Machine, folder: str) -> dict[str, int | str]:
    return sizes(size=int(machine.read(f"{folder}/size") or 0) * SECTOR)


def partitions(machine: Machine) -> dict[str, Any]:
    folders: dict[str, str] = {}
    for name in machine.names("/sys/block"):
        folder = f"/sys/block/{name}"
        if machine.exists(f"{folder}/device"):
            folders |= {f"/dev/{part}": f"{folder}/{part}" for part in machine.names(folder) if part.startswith(name)}
        elif mapped := machine.read(f"{folder}/dm/name"):
            folders[f"/dev/mapper/{mapped}"] = folder
        elif machine.exists(f"{folder}/loop"):
            folders[f"/dev/{name}"] = folder
    tags = _tags(machine) if folders else {}
    mounted = {device: path for device, path, _, _ in reversed(_mounts(machine))}
    facts = {
        device: {
            "backing_file": machine.read(f"{folder}/loop/backing_file"),
            "mount": mounted.get(device),
            **_size(machine, folder),
            **tags.get(device, {}),
        }
        for device, folder in folders.items()
    }
    return {"partitions": facts}


def _tags(machine: Machine) -> dict[str, dict[str, str]]:
    tags = {}
    for line in machine.run("blkid").splitlines():
        device, _, rest = line.partition(": ")
        pairs = re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', rest)
        tags[device] = {BLKID_TAGS[tag]: value for tag, value in pairs if tag in BLKID_TAGS}
    return tags


def _mounts(machine: Machine) -> list[tuple[str, str, str, str]]:
    mounts = []
    for line in machine.lines("/proc/self/mounts"):
        words = [re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), word) for word in line.split(" ")]
        device, path, kind, options = words[:4]
        if kind != "autofs" and (kind == "tmpfs" or not path.startswith(("/proc", "/sys"))):
            mounts.append((_root_device(machine) if device == "/dev/root" else device, path, kind, options))
    return mounts


def _root_device(machine: Machine) -> str:
    named = re.search(r"\broot=(?:(\w+)=)?(\S+)", machine.read("/proc/cmdline") or "")
    if not named:
        return "/dev/root"
    if not named[1]:
        return named[2]
    link = f"/dev/disk/by-{named[1].lower()}/{named[2]}"
    return os.path.realpath(link) if machine.exists(link) else f"{named[1]}={named[2]}"


def mountpoints(machine: Machine) -> dict[str, Any]:
    facts = {}
    for device, path, kind, options in _mounts(machine):
        try:
            blocks = os.statvfs(machine.root + path)
            size, free, available = (n * blocks.f_frsize for n in (blocks.f_blocks, blocks.f_bfree, blocks.f_bavail))
        except OSError:
            size = free = available = 0
        used = size - free
        capacity = "100%" if not available else f"{used / (used + available) * 100:.2f}%" if used else "0%"
        facts[path] = {
            "device": device,
            "filesystem": kind,
            "options": options.split(","),
            "capacity": capacity,
            **sizes(size=size, available=available, used=used),
        }
    return {"mountpoints": facts or None}
