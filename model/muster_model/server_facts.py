"""What Puppet code is told of the server that compiles it."""

import ipaddress
import re
from typing import Final

DEFAULT_SERVER_NAME: Final = "puppet"
"""The name by which Puppet's agents look for their server."""


def check_server(name: str, address: str) -> None:
    """Raises `ValueError` unless they are a host name, and an IP address or nothing."""
    if not re.fullmatch(r"[\w.-]{1,253}", name, re.ASCII):
        raise ValueError(f"the server's name must be a host name, not {name!r}")
    try:
        ipaddress.ip_address(address or "::")
    except ValueError:
        raise ValueError(f"the server's address must be an IP address, not {address!r}") from None
