"""The resource types that need no module."""

from typing import Final

from muster_language.catalog.schema import Schema
from muster_language.values import Value


def _path_from_title(title: str) -> dict[str, Value]:
    path = title.rstrip("/")
    if path != title and (not path or (len(path) > 1 and path.endswith(":"))):
        path += "/"
    return {"path": path}


def _schema(name: str, attributes: str, *keys: str, isomorphic: bool = True) -> tuple[str, Schema]:
    keys = keys or ("name",)
    parse_title = _path_from_title if name == "file" else None
    return name, Schema(name, frozenset([*attributes.split(), *keys]), keys, isomorphic, parse_title)


CORE_TYPES: Final = dict(
    [
        _schema(
            "exec",
            """creates cwd environment group logoutput onlyif path provider refresh refreshonly returns timeout tries
            try_sleep umask unless user""",
            "command",
            isomorphic=False,
        ),
        _schema(
            "file",
            """backup checksum checksum_value content ctime ensure force group ignore links max_files mode mtime owner
            provider purge recurse recurselimit replace selinux_ignore_defaults selrange selrole seltype seluser
            show_diff source source_permissions sourceselect staging_location target type validate_cmd
            validate_replacement""",
            "path",
        ),
        _schema("filebucket", "path port server"),
        _schema(
            "group",
            """allowdupe attribute_membership attributes auth_membership ensure forcelocal gid ia_load_module members
            provider system""",
        ),
        _schema("notify", "message withpath"),
        _schema(
            "package",
            """adminfile allow_virtual allowcdrom category configfiles description enable_only ensure flavor
            install_only install_options instance mark package_settings platform reinstall_on_refresh responsefile root
            source status uninstall_options vendor""",
            "name",
            "provider",
            "command",
        ),
        _schema("resources", "purge unless_system_user unless_uid"),
        _schema("schedule", "period periodmatch range repeat weekday"),
        _schema(
            "service",
            """binary control enable ensure flags hasrestart hasstatus logonaccount logonpassword manifest path pattern
            provider restart start status stop timeout""",
        ),
        _schema("stage", ""),
        _schema("tidy", "age backup matches max_files recurse rmdirs size type", "path", isomorphic=False),
        _schema(
            "user",
            """allowdupe attribute_membership attributes auth_membership auths comment ensure expiry forcelocal gid
            groups home ia_load_module iterations key_membership keys loginclass managehome membership password
            password_max_age password_min_age password_warn_days profile_membership profiles project provider
            purge_ssh_keys role_membership roles salt shell system uid""",
        ),
    ]
)

BUNDLED_TYPES: Final = dict(
    [
        _schema("cron", "command ensure environment hour minute month monthday provider special target user weekday"),
        _schema("host", "comment ensure host_aliases ip provider target"),
        _schema("mount", "atboot blockdevice device dump ensure fstype options pass provider remounts target"),
        _schema("ssh_authorized_key", "drop_privileges ensure key options provider target type user"),
    ]
)
"""Types that Puppet's packages bring as modules, so control repos don't list them. A module's own type wins."""
