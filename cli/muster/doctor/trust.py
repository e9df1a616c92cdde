"""Checks certificates, and the clock by which they and all messages are judged."""

import time
from email.utils import parsedate_to_datetime
from typing import Final

from cryptography import x509

from muster.doctor.findings import Finding
from muster_proto.errors import Refused
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.identity import Trust

DAY: Final = 86_400
WARNING_DAYS: Final = 14
SKEW_WARNING: Final = 30
SKEW_LIMIT: Final = 300
"""The shortest life of a message, in seconds."""


def check_credentials(credentials: Credentials) -> Finding:
    try:
        identity = Trust(credentials.ca).identify(credentials.certificate)
    except Refused as error:
        return Finding("certificate", "failed", str(error))
    key = credentials.folder / "key.pem"
    if key.stat().st_mode & 0o007:
        return Finding("certificate", "warning", f"{key} is open to other users: chmod 600 it")
    return check_expiry("certificate", f"The certificate of {identity.name}", identity.not_after)


def check_ca(credentials: Credentials) -> Finding:
    ending = min(each.not_valid_after_utc for each in x509.load_pem_x509_certificates(credentials.ca))
    return check_expiry("ca", "The CA's certificate", ending.timestamp())


def check_expiry(check: str, subject: str, moment: float) -> Finding:
    days = (moment - time.time()) / DAY
    if days < 0:
        return Finding(check, "failed", f"{subject} has expired")
    return Finding(check, "warning" if days < WARNING_DAYS else "ok", f"{subject} expires in {int(days):,} days")


def check_clock(date_header: str | None, whose: str) -> Finding:
    """Takes the Date of an HTTP answer that has just arrived."""
    try:
        ahead = time.time() - parsedate_to_datetime(date_header or "").timestamp()
    except ValueError:
        return Finding("clock", "warning", f"Not checked: {whose} did not give its time")
    if abs(ahead) < SKEW_WARNING:
        return Finding("clock", "ok", f"Within {SKEW_WARNING} seconds of {whose}")
    return Finding(
        "clock",
        "warning" if abs(ahead) < SKEW_LIMIT else "failed",
        f"{abs(ahead):,.0f} seconds {'ahead of' if ahead > 0 else 'behind'} {whose}. "
        f"Past {SKEW_LIMIT}, messages are refused: run NTP on both.",
    )
