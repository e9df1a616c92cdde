"""The resource types that need no module."""

from typing import Final

from muster_language.catalog.schema import Schema
from muster_language.values import Value


def _path_from_title(title: str) -> dict[str, Value]:
    path = title.rstrip("/")
    if path != title and (not path or (len(path) > 1 and path.endswith(":"))):
        path += "/"
    return {"path": path}


def _host_key_from_title(title: str) -> dict[str, Value]:
    name, has_type, key_type = title.partition("@")
    return {"name": name, "type": key_type} if has_type else {"name": name}


def _schema(name: str, attributes: str, *keys: str, isomorphic: bool = True) -> tuple[str, Schema]:
    keys = keys or ("name",)
    parse_title = {"file": _path_from_title, "sshkey": _host_key_from_title}.get(name)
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
            """adminfile allow_virtual allowcdrom category configfiles description enable_only ensure environment
            flavor install_only install_options instance mark package_settings platform reinstall_on_refresh
            responsefile root source status uninstall_options vendor""",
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
        _schema(
            "augeas", "changes context force incl lens load_path onlyif provider returns root show_diff type_check"
        ),
        _schema(
            "scheduled_task",
            """arguments command compatibility description enabled ensure password provider trigger user
            working_dir""",
        ),
        _schema("selboolean", "persistent provider value"),
        _schema("selmodule", "ensure provider selmoduledir selmodulepath syncversion"),
        _schema("sshkey", "ensure host_aliases key provider target", "type", "name"),
        _schema(
            "yumrepo",
            """assumeyes bandwidth baseurl cost deltarpm_metadata_percentage deltarpm_percentage descr enabled
            enablegroups ensure exclude failovermethod gpgcakey gpgcheck gpgkey http_caching include includepkgs
            keepalive metadata_expire metalink minrate mirrorlist mirrorlist_expire module_hotfixes password
            payload_gpgcheck priority protect provider proxy proxy_password proxy_username repo_gpgcheck retries
            s3_enabled skip_if_unavailable sslcacert sslclientcert sslclientkey sslverify target throttle
            timeout username""",
        ),
        _schema(
            "zfs",
            """aclinherit aclmode acltype atime canmount checksum compression copies dedup defaultuserquota devices
            ensure exec logbias mountpoint nbmand overlay primarycache provider quota readonly recordsize
            refquota refreservation relatime reservation secondarycache setuid shareiscsi sharenfs sharesmb
            snapdir sync version volsize vscan xattr zoned""",
        ),
        _schema(
            "zone",
            """autoboot clone create_args dataset ensure id inherit install_args ip iptype path pool provider
            realhostname shares sysidcfg""",
        ),
        _schema(
            "zpool", "ashift autoexpand cache disk ensure failmode log mirror provider raid_parity raidz spare", "pool"
        ),
    ]
)
"""Types that Puppet's packages bring as modules, so control repos don't list them. A module's own type wins."""
