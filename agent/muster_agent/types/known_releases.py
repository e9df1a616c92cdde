"""The releases of public modules whose types have a native stand-in. `releases.py` says how they are told apart."""

from collections.abc import Mapping
from typing import NamedTuple


class ModuleType(NamedTuple):
    """The Ruby code of one type, through a module's releases."""

    files: tuple[str, ...]
    """Below `lib/puppet`, without `.rb`."""
    releases: Mapping[str, str]
    """By digest, the earliest release with that code. A fourth number marks the main branch after a release."""


# puppetlabs-stdlib, from 4.1.0 to 9.7.0
_ANCHOR = ModuleType(
    ("type/anchor",),
    {
        "a8e0dc545e703f34": "4.1.0",
        "cf6604d1d60ce295": "4.23.0",
        "b6eb2353e18d583f": "4.24.0",
        "c8fe210183a0aa6d": "6.1.0",
        "e18d7c305a39322e": "7.1.0",
    },
)
# puppetlabs-concat, from 4.1.0 to 10.0.1
_CONCAT = ModuleType(
    ("type/concat_file", "type/concat_fragment"),
    {
        "f2cf9296ad48425f": "4.1.0",
        "25622c9d94985b5f": "4.1.1",
        "3fb3be2fbe17b16f": "4.2.0",
        "1a7e0d7d4e242841": "4.2.1",
        "71e624f3e145884c": "5.0.0",
        "d27faf188cf10bdc": "5.2.0",
        "e619a95a6446e645": "5.3.0",
        "92a64e1e4504c158": "6.1.0",
        "748117acb6621296": "6.2.0",
        "a5d61e7d3407abfc": "6.3.0",
        "05f9cf83d1f147be": "7.0.0",
        "f0ba20fd11c0c144": "7.0.2",
        "c5212af3d41f7976": "7.3.2",
        "1d236213754a644b": "7.4.0",
        "ba0c7c9184976f73": "8.0.0",
        "5beb0f36d1127886": "8.0.1",
        "130b5af16ee24eaa": "9.0.1",
        "f6467d3b83e5384e": "9.0.2",
        "949744f672750e5e": "10.0.0",
    },
)
# puppetlabs-cron_core, from 1.0.0 to 2.0.2
_CRON = ModuleType(
    ("type/cron", "provider/cron/crontab", "provider/cron/filetype"),
    {
        "90dd983c6da0c64e": "1.0.0",
        "ca1279176db7ec79": "1.0.1",
        "2bb948295dd47b80": "1.0.2",
        "ea1402f58d062b21": "1.0.4",
        "c72a83d8ee5fa02d": "1.0.5",
        "a6824719682021aa": "1.1.0",
        "eb51d14ea7ded72f": "1.2.1",
        "05f22224caf1d9ef": "1.3.0",
        "6bfc6b306029127c": "2.0.0",
    },
)
# puppetlabs-stdlib, from 4.24.0 to 9.7.0
_FILE_LINE = ModuleType(
    ("type/file_line", "provider/file_line/ruby"),
    {
        "2fd262f0a120e6a3": "4.24.0",
        "0eab030ed377c2b1": "6.1.0",
        "7d743ecce2df804b": "7.0.0",
        "2d0344eff07497a0": "8.3.0",
        "67d942d4a23aaabe": "9.0.0",
    },
)
# puppetlabs-host_core, from 1.0.0 to 2.0.1
_HOST = ModuleType(
    ("type/host", "provider/host/parsed"),
    {"69d8be3d863ed31a": "1.0.0", "c4288aeaa57f2449": "1.1.0", "05bc72905cf66c15": "1.3.0"},
)
# puppetlabs-inifile, from 2.5.0 to 6.3.1
_INI_SETTING = ModuleType(
    ("type/ini_setting", "provider/ini_setting/ruby", "util/ini_file", "util/ini_file/section"),
    {
        "88df02976c7a553f": "2.5.0",
        "82542e42ef31f5fa": "4.4.0",
        "f5bfee5e26be7eea": "5.0.0",
        "bbc631baf922e869": "5.1.0",
        "410056b5a86a1f25": "5.3.0",
        "bf70b197c4cdb959": "5.4.0",
        "e085e17ecd648b1c": "6.0.0",
        "406fc6a88dc087d9": "6.1.0",
        "cc79b7508523936b": "6.1.1",
        "67d8a27e892e6301": "6.3.0",
        "e36b6811eede9d21": "6.3.1",
        "9bb3763668f68ff3": "6.3.1.1",
    },
)
# puppetlabs-mount_core, from 1.0.0 to 2.0.1
_MOUNT = ModuleType(
    ("type/mount", "provider/mount", "provider/mount/parsed"),
    {
        "a35df4a91de9340c": "1.0.0",
        "b33e66b53c8b53a3": "1.0.1",
        "b229f280e1808975": "1.0.3",
        "ee12217f50681c6f": "1.0.4",
        "fb208af3f58c95ff": "1.1.0",
        "7ada05ad0ca1ad68": "1.3.0",
        "993e4f97f65b4b13": "2.0.0",
    },
)
# puppetlabs-sshkeys_core, from 1.0.0 to 3.0.1
_SSH_AUTHORIZED_KEY = ModuleType(
    ("type/ssh_authorized_key", "provider/ssh_authorized_key/parsed"),
    {
        "14aaae7c99632edf": "1.0.0",
        "e75caa6562695e56": "1.0.2",
        "5c0590967e61c917": "1.0.3",
        "3dab4066b97279db": "2.1.0",
        "3e022b0e21cc8d19": "2.2.0",
        "48054f3ab3afbf28": "2.3.0",
        "793d6084a773ce7d": "3.0.0",
    },
)
# puppetlabs-sshkeys_core, from 2.0.0 to 3.0.1
_SSHKEY = ModuleType(
    ("type/sshkey", "provider/sshkey/parsed"),
    {
        "245b0881f7b55312": "2.0.0",
        "baea4dc3a5bb71bf": "2.1.0",
        "b990e60a2a175683": "2.2.0",
        "88ed7691aca25bbc": "2.3.0",
        "0700cda3529bec7f": "2.5.0",
        "d8c809117d59ca89": "2.5.1",
        "1965fdb7980d63a9": "3.0.0",
    },
)
# puppetlabs-yumrepo_core, from 1.0.0 to 3.0.1
_YUMREPO = ModuleType(
    ("type/yumrepo", "provider/yumrepo/inifile"),
    {
        "4b7efc9b93f1d0a8": "1.0.0",
        "922a7cfa4d6aceed": "1.0.2",
        "8e3ff5740fcd527c": "1.0.4",
        "a16be2503e25f27b": "1.0.5",
        "595f6725c2ef2a42": "1.0.6",
        "47613f74f59dadc1": "1.0.7",
        "a9962a0fbca7a844": "1.1.0",
        "d2c1d1fba4d3fca3": "2.0.0",
        "760039104e76e808": "2.1.0",
        "0851edb5061fa6c9": "3.0.0",
    },
)

MODULE_TYPES = {
    "anchor": _ANCHOR,
    "concat_file": _CONCAT,
    "concat_fragment": _CONCAT,
    "cron": _CRON,
    "file_line": _FILE_LINE,
    "host": _HOST,
    "ini_setting": _INI_SETTING,
    "mount": _MOUNT,
    "ssh_authorized_key": _SSH_AUTHORIZED_KEY,
    "sshkey": _SSHKEY,
    "yumrepo": _YUMREPO,
}
