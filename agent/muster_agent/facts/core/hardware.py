"""Facts about processors, memory and the machine's make."""

import re
from typing import Any

from muster_agent.facts.core.machine import Machine, fields, sizes

CPUS = "/sys/devices/system/cpu"
DMI_FILES = {
    "bios": {"release_date": "bios_date", "vendor": "bios_vendor", "version": "bios_version"},
    "board": {
        "asset_tag": "board_asset_tag",
        "manufacturer": "board_vendor",
        "product": "board_name",
        "serial_number": "board_serial",
    },
    "chassis": {"asset_tag": "chassis_asset_tag", "type": "chassis_type"},
    "product": {"name": "product_name", "serial_number": "product_serial", "uuid": "product_uuid"},
}
# In SMBIOS's order, from 1. Number 2 means unknown.
CHASSIS_TYPES = (
    "Other,,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,Portable,Laptop,Notebook,Hand Held,"
    "Docking Station,All in One,Sub Notebook,Space-Saving,Lunch Box,Main System Chassis,Expansion Chassis,SubChassis,"
    "Bus Expansion Chassis,Peripheral Chassis,Storage Chassis,Rack Mount Chassis,Sealed-Case PC,Multi-system,"
    "CompactPCI,AdvancedTCA,Blade,Blade Enclosure,Tablet,Convertible,Detachable"
)


def processors(machine: Machine) -> dict[str, Any]:
    info = machine.read("/proc/cpuinfo") or ""

    def every(label: str) -> list[str]:
        return re.findall(rf"^(?:{label})[ \t]*:[ \t]*(.*?)[ \t]*$", info, re.MULTILINE)

    topologies = [f"{CPUS}/{name}/topology" for name in machine.names(CPUS) if re.fullmatch(r"cpu\d+", name)]
    places = [(machine.read(f"{each}/physical_package_id"), machine.read(f"{each}/core_id")) for each in topologies]
    places = [place for place in places if place[0] is not None]
    sockets = len(set(every("physical id")) or {socket for socket, _ in places})
    cores = len(set(places))
    speeds = every("cpu MHz|clock")
    megahertz = int(re.split(r"\D", speeds[-1])[0] or 0) if speeds else 0
    speed = f"{megahertz / 1000:.2f} GHz" if megahertz >= 1000 else f"{megahertz:.2f} MHz"
    facts = {
        "count": len(every("processor")),
        "physicalcount": sockets,
        "models": every("model name|cpu"),
        "isa": machine.run("uname", "-p") or None,
        "speed": speed if megahertz else None,
        "cores": cores // sockets if cores else None,
        "threads": -(-len(places) // cores) if cores else None,
    }
    return {"processors": facts}


def memory(machine: Machine) -> dict[str, Any]:
    counts = {name: int(text.split()[0]) * 1024 for name, text in fields(machine.lines("/proc/meminfo"), ":").items()}
    reclaimable = sum(counts.get(name, 0) for name in ("MemFree", "Buffers", "Cached"))
    system = _usage(counts.get("MemTotal", 0), counts.get("MemAvailable", reclaimable))
    return {"memory": {"system": system, "swap": _usage(counts.get("SwapTotal", 0), counts.get("SwapFree", 0))}}


def _usage(total: int, available: int) -> dict[str, Any] | None:
    if not total:
        return None
    used = total - available
    return {"capacity": f"{used / total * 100:.2f}%", **sizes(total=total, available=available, used=used)}


def dmi(machine: Machine) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    for part, files in DMI_FILES.items():
        texts = {name: machine.read(f"/sys/class/dmi/id/{file}") for name, file in files.items()}
        found = {name: text for name, text in texts.items() if text}
        if found:
            facts[part] = found
    if "type" in facts.get("chassis", ()):
        names = {str(number): name for number, name in enumerate(CHASSIS_TYPES.split(","), 1) if name}
        facts["chassis"]["type"] = names.get(facts["chassis"]["type"])
    if vendor := machine.read("/sys/class/dmi/id/sys_vendor"):
        facts["manufacturer"] = vendor
    return {"dmi": facts or None}
