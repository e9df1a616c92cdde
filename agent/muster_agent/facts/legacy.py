"""Facter's flat legacy facts, derived from the structured ones."""

from typing import Any

ALIASES = {
    "architecture": "os.architecture",
    "augeasversion": "augeas.version",
    "bios_release_date": "dmi.bios.release_date",
    "bios_vendor": "dmi.bios.vendor",
    "bios_version": "dmi.bios.version",
    "boardassettag": "dmi.board.asset_tag",
    "boardmanufacturer": "dmi.board.manufacturer",
    "boardproductname": "dmi.board.product",
    "boardserialnumber": "dmi.board.serial_number",
    "chassisassettag": "dmi.chassis.asset_tag",
    "chassistype": "dmi.chassis.type",
    "domain": "networking.domain",
    "fqdn": "networking.fqdn",
    "gid": "identity.group",
    "hardwareisa": "processors.isa",
    "hardwaremodel": "os.hardware",
    "hostname": "networking.hostname",
    "id": "identity.user",
    "lsbdistcodename": "lsb.Codename",
    "lsbdistdescription": "lsb.Description",
    "lsbdistid": "lsb.Distributor ID",
    "lsbdistrelease": "os.distro.release.full",
    "lsbmajdistrelease": "os.distro.release.major",
    "lsbminordistrelease": "os.distro.release.minor",
    "lsbrelease": "os.distro.specification",
    "manufacturer": "dmi.manufacturer",
    "memoryfree": "memory.system.available",
    "memorysize": "memory.system.total",
    "operatingsystem": "os.name",
    "operatingsystemmajrelease": "os.release.major",
    "operatingsystemrelease": "os.release.full",
    "osfamily": "os.family",
    "physicalprocessorcount": "processors.physicalcount",
    "processorcount": "processors.count",
    "productname": "dmi.product.name",
    "rubyplatform": "ruby.platform",
    "rubysitedir": "ruby.sitedir",
    "rubyversion": "ruby.version",
    "selinux": "os.selinux.enabled",
    "selinux_config_mode": "os.selinux.config_mode",
    "selinux_config_policy": "os.selinux.config_policy",
    "selinux_current_mode": "os.selinux.current_mode",
    "selinux_enforced": "os.selinux.enforced",
    "selinux_policyversion": "os.selinux.policy_version",
    "serialnumber": "dmi.product.serial_number",
    "swapfree": "memory.swap.available",
    "swapsize": "memory.swap.total",
    "uptime": "system_uptime.uptime",
    "uptime_days": "system_uptime.days",
    "uptime_hours": "system_uptime.hours",
    "uptime_seconds": "system_uptime.seconds",
    "uuid": "dmi.product.uuid",
}
INTERFACE_ALIASES = {
    "ipaddress": "ip",
    "ipaddress6": "ip6",
    "macaddress": "mac",
    "netmask": "netmask",
    "netmask6": "netmask6",
    "network": "network",
    "network6": "network6",
    "scope6": "scope6",
}


def legacy_facts(core: dict[str, Any]) -> dict[str, Any]:
    """`core` may also hold `lsb`, the answers of lsb_release, which only legacy facts show."""
    facts = {name: _find(core, path) for name, path in ALIASES.items()}
    for name in ("memoryfree", "memorysize", "swapfree", "swapsize"):
        if (count := _find(core, f"{ALIASES[name]}_bytes")) is not None:
            facts[f"{name}_mb"] = count / 2**20
    facts |= {f"processor{number}": model for number, model in enumerate(_find(core, "processors.models") or ())}
    if disks := core.get("disks"):
        facts["blockdevices"] = ",".join(disks)
        for name, disk in disks.items():
            facts |= {f"blockdevice_{name}_{field}": disk.get(field) for field in ("model", "vendor")}
            facts[f"blockdevice_{name}_size"] = disk.get("size_bytes")
    for name, key in core.get("ssh", {}).items():
        facts |= {f"ssh{name}key": key["key"], f"sshfp_{name}": "\n".join(key["fingerprints"].values())}
    if "networking" in core:
        facts |= _network(core["networking"])
    return {name: value for name, value in facts.items() if value is not None}


def _network(networking: dict[str, Any]) -> dict[str, Any]:
    interfaces = networking["interfaces"]
    facts = {alias: networking.get(field) for alias, field in INTERFACE_ALIASES.items()}
    servers = {"system": networking.get("dhcp")}
    for name, interface in interfaces.items():
        facts |= {f"{alias}_{name}": interface.get(field) for alias, field in INTERFACE_ALIASES.items()}
        facts[f"mtu_{name}"] = interface.get("mtu")
        if "dhcp" in interface:
            servers[name] = interface["dhcp"]
    return facts | {"interfaces": ",".join(interfaces), "dhcp_servers": servers}


def _find(facts: Any, path: str) -> Any:
    for name in path.split("."):
        facts = facts.get(name) if facts else None
    return facts
