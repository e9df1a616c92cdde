"""The options of a yum repository, and the values that each takes."""

import re

from muster_agent.errors import ResourceError
from muster_agent.types.native import names

SECRETS = ("password", "proxy_password")
_TEXTS = names("descr exclude includepkgs proxy_username sslcacert sslclientcert sslclientkey username")
_BOOLEANS = names(
    """assumeyes enabled enablegroups gpgcheck keepalive module_hotfixes payload_gpgcheck protect repo_gpgcheck
    s3_enabled skip_if_unavailable sslverify"""
)
_NUMBERS = names("cost deltarpm_metadata_percentage deltarpm_percentage minrate mirrorlist_expire retries timeout")
_URL_LISTS = ("baseurl", "gpgkey")
_URLS = ("gpgcakey", "include", "metalink", "mirrorlist", "proxy")
_URL = r"(?i:file|https?|ftp):[!#-;=?-\[\]_a-z~]*"
_FORMS = {
    **dict.fromkeys((*_TEXTS, *SECRETS), (r"(?s).*", "text")),
    **dict.fromkeys(_BOOLEANS, ("true|false|0|1|no|yes", "true, false, 1, 0, yes or no")),
    **dict.fromkeys(_NUMBERS, (r"\d+", "a whole number")),
    **dict.fromkeys(_URL_LISTS, (rf"({_URL}(\s+|$))*", "file:, http:, https: or ftp: URLs")),
    **dict.fromkeys(_URLS, (_URL, "a file:, http:, https: or ftp: URL")),
    "bandwidth": (r"\d+[kMG]?", "a number, with k, M or G if need be"),
    "failovermethod": ("roundrobin|priority", "roundrobin or priority"),
    "http_caching": ("packages|all|none", "packages, all or none"),
    "metadata_expire": (r"\d+[dhm]?|never", "a number, with d, h or m if need be, or never"),
    "priority": (r"-?\d+", "a whole number"),
    "throttle": (r"\d+[kMG%]?", "a number, with k, M, G or % if need be"),
}
OPTIONS = tuple(_FORMS)
"""By their names in a manifest. In a file, `descr` is `name`."""


def option_value(name: str, value: str, uses_dnf: bool) -> str | None:
    """The value as it is written in the file, or None for `absent`."""
    if value == "absent":
        return None
    if name == "proxy" and uses_dnf and value in ("", "_none_"):
        return ""
    pattern, wanted = _FORMS[name]
    if not re.fullmatch(pattern, value) and (name, value) != ("proxy", "_none_"):
        raise ResourceError(f"{name} must be {wanted}, or absent")
    return value.capitalize() if name in _BOOLEANS else value.strip()
