"""The `networking` fact: names, interfaces and their addresses."""

import ipaddress
import re
import socket
from typing import Any

from muster_agent.facts.core.machine import Machine

IPV6_FLAGS = ("temporary", "noad", "optimistic", "dadfailed", "homeaddress", "deprecated", "tentative", "permanent")
UNIQUE_LOCAL = ipaddress.ip_network("fc00::/7")
LEASE_FOLDERS = ("/var/lib/dhclient", "/var/lib/dhcp", "/var/lib/dhcp3", "/var/lib/NetworkManager", "/var/db")


def networking(machine: Machine) -> dict[str, Any]:
    interfaces = _interfaces(machine)
    primary = _default_route(machine) or next(
        (
            name
            for name, interface in interfaces.items()
            if any(map(_is_routable, interface.get("bindings", []) + interface.get("bindings6", [])))
        ),
        None,
    )
    main = {name: value for name, value in interfaces.get(primary or "", {}).items() if not name.startswith("bindings")}
    return {"networking": {**_names(machine), **main, "primary": primary, "interfaces": interfaces}}


def _names(machine: Machine) -> dict[str, str | None]:
    hostname, _, domain = socket.gethostname().partition(".")
    if not domain:
        try:
            canonical = socket.getaddrinfo(hostname, None, type=socket.SOCK_STREAM, flags=socket.AI_CANONNAME)[0][3]
        except (OSError, UnicodeError):
            canonical = ""
        if canonical.startswith(f"{hostname}."):
            domain = canonical.partition(".")[2]
    if not domain:
        resolver = machine.read("/etc/resolv.conf") or ""
        found = re.search(r"(?m)^domain\s+(\S+)", resolver) or re.search(r"(?m)^search\s+(\S+)", resolver)
        domain = found[1].strip(".") if found else ""
    return {"hostname": hostname, "domain": domain or None, "fqdn": f"{hostname}.{domain}" if domain else hostname}


def _interfaces(machine: Machine) -> dict[str, dict[str, Any]]:
    import psutil

    flags = _ipv6_flags(machine)
    addresses = psutil.net_if_addrs()
    indexes = {name: index for index, name in socket.if_nameindex()}
    interfaces = {}
    for name in sorted({*indexes, *addresses}):
        folder = f"/sys/class/net/{name}"
        mtu = machine.read(f"{folder}/mtu")
        # A member of a bond shows the bond's address as its own.
        mac = machine.read(f"{folder}/bonding_slave/perm_hwaddr")
        interface: dict[str, Any] = {"mtu": int(mtu) if mtu else None, "dhcp": _dhcp(machine, name, indexes.get(name))}
        for entry in addresses.get(name, ()):
            if entry.family == psutil.AF_LINK:
                mac = mac or entry.address
            elif entry.netmask:
                binding = _binding(entry.address.partition("%")[0], entry.netmask)
                if (name, binding["address"]) in flags:
                    binding["flags"] = flags[name, binding["address"]]
                interface.setdefault("bindings6" if "scope6" in binding else "bindings", []).append(binding)
        if mac and mac.strip("0:") and mac.count(":") >= 5:
            interface["mac"] = mac
        for suffix in ("", "6"):
            if bindings := interface.get(f"bindings{suffix}"):
                main = next(filter(_is_routable, bindings), bindings[0])
                interface |= {f"{field}{suffix}": main[field] for field in ("netmask", "network")}
                interface |= {f"ip{suffix}": main["address"], "scope6": main.get("scope6")}
        interfaces[name] = interface
    return interfaces


def _binding(address: str, netmask: str) -> dict[str, Any]:
    ip = ipaddress.ip_address(address)
    network = type(ip)(int(ip) & int(ipaddress.ip_address(netmask)))
    binding = {"address": address, "netmask": netmask, "network": str(network)}
    if ip.version == 6:
        scopes = {"link": ip.is_link_local, "site": ip.is_site_local, "host": ip.is_loopback, "global": True}
        binding["scope6"] = next(scope for scope, holds in scopes.items() if holds)
    return binding


def _is_routable(binding: dict[str, Any]) -> bool:
    ip = ipaddress.ip_address(binding["address"])
    return not (ip.is_loopback or ip.is_link_local or ip in UNIQUE_LOCAL)


def _ipv6_flags(machine: Machine) -> dict[tuple[str, str], list[str]]:
    flags = {}
    for line in machine.lines("/proc/net/if_inet6"):
        address, _, _, _, bits, name = line.split()
        named = [flag for bit, flag in enumerate(IPV6_FLAGS) if int(bits, 16) >> bit & 1]
        flags[name, str(ipaddress.IPv6Address(int(address, 16)))] = named
    return flags


def _default_route(machine: Machine) -> str | None:
    routes = (line.split() for line in machine.lines("/proc/net/route")[1:])
    return next((route[0] for route in routes if route[1] == route[7] == "00000000" and route[0] != "*"), None)


def _dhcp(machine: Machine, name: str, index: int | None) -> str | None:
    leases = [machine.read(f"/run/systemd/netif/leases/{index}") or ""]
    for folder in LEASE_FOLDERS:
        for file in machine.names(folder):
            if ".lease" in file:
                lease = machine.read(f"{folder}/{file}") or ""
                if f'interface "{name}"' in lease or file.endswith(f"-{name}.lease"):
                    leases.append(lease)
    server = re.search(r"(?:SERVER_ADDRESS=|dhcp-server-identifier )([\d.]+)", "\n".join(leases))
    return server[1] if server else None
