"""The kinds of SSH key that Puppet's types take."""

from collections.abc import Sequence

from muster_agent.errors import ResourceError

HOST_KEY_TYPES = (
    "ssh-dss",
    "ssh-ed25519",
    "ssh-rsa",
    "ecdsa-sha2-nistp256",
    "ecdsa-sha2-nistp384",
    "ecdsa-sha2-nistp521",
    "sk-ecdsa-sha2-nistp256@openssh.com",
    "sk-ssh-ed25519@openssh.com",
)
USER_KEY_TYPES = (*HOST_KEY_TYPES, *(f"{each}-cert-v01@openssh.com" for each in HOST_KEY_TYPES if "@" not in each))
_SHORT_NAMES = {
    "dsa": "ssh-dss",
    "rsa": "ssh-rsa",
    "ed25519": "ssh-ed25519",
    "ecdsa-sk": "sk-ecdsa-sha2-nistp256@openssh.com",
    "ed25519-sk": "sk-ssh-ed25519@openssh.com",
}


def key_type(name: str, allowed: Sequence[str]) -> str:
    """The name that OpenSSH has for it."""
    full_name = _SHORT_NAMES.get(name, name)
    if full_name not in allowed:
        raise ResourceError(f"{name!r} is not a type of SSH key, such as ssh-ed25519")
    return full_name
