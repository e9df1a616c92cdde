"""Facts about the container or hypervisor that the system runs in."""

import re
from typing import Any

from muster_agent.facts.core.machine import Machine

# What the firmware's vendor and product names give away, the most telling first.
MAKERS = {
    "Google": "gce",
    "VMware": "vmware",
    "VirtualBox": "virtualbox",
    "Parallels": "parallels",
    "Virtual Machine": "hyperv",
    "RHEV Hypervisor": "rhev",
    "oVirt Node": "ovirt",
    "HVM domU": "xenhvm",
    "Amazon EC2": "kvm",
    "OpenStack": "kvm",
    "KVM": "kvm",
    "QEMU": "kvm",
    "Bochs": "bochs",
    "BHYVE": "bhyve",
}
PCI_VENDORS = {"0x80ee": "virtualbox", "0x15ad": "vmware", "0x1414": "hyperv", "0x5853": "xenhvm", "0x1af4": "kvm"}
KVM_HOSTS = {"Google": "google", "OpenStack": "openstack", "Amazon": "amazon"}


def virtualization(machine: Machine) -> dict[str, Any]:
    firmware = " ".join(
        machine.read(f"/sys/class/dmi/id/{file}") or "" for file in ("sys_vendor", "bios_vendor", "product_name")
    )
    platform = _platform(machine, firmware)
    containers = _containers(machine)
    hypervisors = dict(containers)
    if platform in ("kvm", "gce", "rhev", "ovirt"):
        hypervisors["kvm"] = {host: True for maker, host in KVM_HOSTS.items() if maker in firmware}
    elif platform.startswith("xen"):
        hypervisors["xen"] = {"context": "hvm" if platform == "xenhvm" else "pv", "privileged": platform == "xen0"}
    elif platform != "physical":
        hypervisors[platform] = {}
    virtual = next(iter(containers), platform)
    return {"virtual": virtual, "is_virtual": virtual not in ("physical", "xen0"), "hypervisors": hypervisors or None}


def _containers(machine: Machine) -> dict[str, dict[str, Any]]:
    groups = machine.read("/proc/1/cgroup") or ""
    manager = machine.read("/run/systemd/container") or ""
    docker = re.search(r"docker[/-](\w{12,})", groups)
    lxc = re.search(r"/lxc/([^/\n]+)", groups)
    if docker or manager == "docker" or machine.exists("/.dockerenv"):
        return {"docker": {"id": docker and docker[1]}}
    if manager == "podman" or machine.exists("/run/.containerenv"):
        return {"podman": {}}
    if lxc or manager.startswith("lxc"):
        return {"lxc": {"name": lxc and lxc[1]}}
    if manager == "systemd-nspawn":
        return {"systemd_nspawn": {"id": machine.read("/etc/machine-id")}}
    if machine.exists("/proc/vz") and not machine.exists("/proc/bc"):
        return {"openvzve": {}}
    return {}


def _platform(machine: Machine, firmware: str) -> str:
    if "control_d" in (machine.read("/proc/xen/capabilities") or ""):
        return "xen0"
    for maker, platform in MAKERS.items():
        if maker in firmware:
            return platform
    if machine.read("/sys/hypervisor/type") == "xen":
        return "xenu"
    if not re.search(r"(?m)^flags.* hypervisor\b", machine.read("/proc/cpuinfo") or ""):
        return "physical"
    devices = "/sys/bus/pci/devices"
    vendors = {machine.read(f"{devices}/{name}/vendor") for name in machine.names(devices)}
    # A micro virtual machine has neither firmware nor a PCI bus, and those all run on KVM.
    return next((platform for vendor, platform in PCI_VENDORS.items() if vendor in vendors), "kvm")
