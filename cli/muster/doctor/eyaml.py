"""Checks that a worker's compiles can use the eyaml keys that the deployed code names."""

import os
import pwd
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from muster.doctor.accounts import account_of, may_read
from muster.doctor.findings import Finding
from muster_proto.errors import Refused
from muster_proto.pki.keys import load_key
from muster_proto.runtime.settings import load_settings
from muster_worker.settings import Settings

KEY_OPTION: Final = re.compile(r"""^[^#\n]*\bpkcs7_private_key["']?\s*:\s*["']?(/[^"'%\s,}]+)(?![^"'\s,}])""", re.M)
"""An absolute path with no interpolation, in either version of hiera.yaml. Any other key is part of the code."""
COMPILE_USERS: Final = ("muster-compile", "nobody")
"""That of the systemd unit, and the default."""


def check_eyaml(config: Path | None) -> Iterator[Finding]:
    settings = load_settings(Settings, config)
    hierarchies = [*settings.state_dir.glob("snapshots/versions/*/code/hiera.yaml"), settings.hiera_config]
    texts = (path.read_text(errors="replace") for path in hierarchies if path and path.is_file())
    users = [settings.compile_user] if settings.compile_user else COMPILE_USERS
    user = next((entry for name in users for entry in pwd.getpwall() if entry.pw_name == name), None)
    for key in sorted({key for text in texts for key in KEY_OPTION.findall(text)}):
        yield _check_key(Path(key), user)


def _check_key(key: Path, user: pwd.struct_passwd | None) -> Finding:
    if not os.path.isfile(key):
        return Finding("eyaml", "failed", f"A hiera.yaml names the key {key}, which is not on this host")
    # A worker gives its compiles no group but the user's own.
    account = account_of(user) if user else None
    if not may_read(str(key), account and account._replace(groups=())):
        return Finding("eyaml", "failed", f"{user.pw_name if user else 'The worker'}, who compiles, can't read {key}")
    try:
        is_usable = isinstance(load_key(key.read_bytes()), RSAPrivateKey)
    except Refused:
        is_usable = False
    if not is_usable:
        return Finding("eyaml", "failed", f"{key} is not an RSA private key in PEM without a passphrase")
    if key.stat().st_mode & 0o004:
        return Finding("eyaml", "warning", f"{key} is readable by every user")
    return Finding("eyaml", "ok", f"Compiles can use {key}")
