"""Finds the configuration of the global layer, of the environment and of each module."""

import posixpath
from typing import TYPE_CHECKING, NamedTuple

from muster_language.code.layout import parse_environment_conf
from muster_language.errors import PuppetError
from muster_language.formats.documents import decode, read_json
from muster_language.hiera.config import (
    Config,
    check_global,
    check_outside_module,
    default_config,
    function_config,
    parse_config,
)

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation


class ConfigResult(NamedTuple):
    """A layer's configuration if it has one, and any warning, which each compile that uses it must log."""

    config: Config | None
    warning: str | None = None


def global_config(compilation: "Compilation") -> Config | None:
    if compilation.settings.hiera_config is None:
        return None
    path = compilation.inputs.path(compilation.settings.hiera_config)
    config = compilation.inputs.parsed(path, parse_config)
    if config is None:
        raise PuppetError(f"The global Hiera configuration {path} does not exist")
    check_global(config)
    check_outside_module(config)
    return config


def environment_config(compilation: "Compilation") -> ConfigResult:
    settings = compilation.inputs.parsed("environment.conf", parse_environment_conf) or {}
    found = _config(compilation, "", "environment", settings.get("environment_data_provider"))
    if found.config:
        check_outside_module(found.config)
    return found


def module_config(compilation: "Compilation", name: str) -> ConfigResult:
    folder = compilation.layout.module(name)
    if folder is None:
        return ConfigResult(None)
    config = compilation.inputs.parsed(posixpath.join(folder, "hiera.yaml"), parse_config)
    if config and config.version == 5:
        return ConfigResult(config)
    return _config(
        compilation, folder, name, compilation.inputs.parsed(posixpath.join(folder, "metadata.json"), _data_provider)
    )


def _data_provider(path: str, content: bytes) -> str | None:
    if b"data_provider" not in content:
        return None
    metadata = read_json(decode(path, content))
    provider = metadata.get("data_provider") if type(metadata) is dict else None
    return None if provider is None else str(provider)


def _config(compilation: "Compilation", folder: str, owner: str, provider: str | None) -> ConfigResult:
    """`provider` is the setting from before Hiera 5, which a version 5 file overrules."""
    config = compilation.inputs.parsed(posixpath.join(folder, "hiera.yaml"), parse_config)
    if config and config.version == 5:
        return ConfigResult(config)
    if provider == "none":
        return ConfigResult(None)
    if provider == "function":
        return ConfigResult(function_config(f"{owner}::data"))
    if provider not in (None, "hiera"):
        raise PuppetError(f"The data provider of {owner} is '{provider}', but must be hiera, function or none")
    if config and config.version == 3:
        warning = f"{config.path} is empty or version 3, which only the global layer can use"
        if compilation.settings.strict:
            raise PuppetError(warning)
        return ConfigResult(None, warning + ", so it is passed over")
    return ConfigResult(config or (default_config(folder) if provider else None))
