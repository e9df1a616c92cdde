"""Finds the configuration of the global layer, of the environment and of each module."""

import posixpath
from typing import TYPE_CHECKING, NamedTuple

from muster_language.code.layout import parse_environment_conf
from muster_language.errors import PuppetError
from muster_language.hiera.config import (
    Config,
    check_global,
    check_outside_module,
    default_config,
    function_config,
    parse_config,
)
from muster_language.hiera.documents import decode, read_json

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation


class Found(NamedTuple):
    config: Config | None
    warning: str | None = None


def global_config(run: "Compilation") -> Config | None:
    if run.settings.hiera_config is None:
        return None
    path = run.inputs.path(run.settings.hiera_config)
    config = run.inputs.parsed(path, parse_config)
    if config is None:
        raise PuppetError(f"The global Hiera configuration {path} does not exist")
    check_global(config)
    check_outside_module(config)
    return config


def environment_config(run: "Compilation") -> Found:
    settings = run.inputs.parsed("environment.conf", parse_environment_conf) or {}
    found = _config(run, "", "environment", settings.get("environment_data_provider"))
    if found.config:
        check_outside_module(found.config)
    return found


def module_config(run: "Compilation", name: str) -> Found:
    folder = run.layout.module(name)
    if folder is None:
        return Found(None)
    config = run.inputs.parsed(posixpath.join(folder, "hiera.yaml"), parse_config)
    if config and config.version == 5:
        return Found(config)
    return _config(run, folder, name, run.inputs.parsed(posixpath.join(folder, "metadata.json"), _data_provider))


def _data_provider(path: str, content: bytes) -> str | None:
    if b"data_provider" not in content:
        return None
    metadata = read_json(decode(path, content))
    provider = metadata.get("data_provider") if type(metadata) is dict else None
    return None if provider is None else str(provider)


def _config(run: "Compilation", folder: str, owner: str, provider: str | None) -> Found:
    """`provider` is the setting from before Hiera 5, which a version 5 file overrules."""
    config = run.inputs.parsed(posixpath.join(folder, "hiera.yaml"), parse_config)
    if config and config.version == 5:
        return Found(config)
    if provider == "none":
        return Found(None)
    if provider == "function":
        return Found(function_config(f"{owner}::data"))
    if provider not in (None, "hiera"):
        raise PuppetError(f"The data provider of {owner} is '{provider}', but must be hiera, function or none")
    if config and config.version == 3:
        warning = f"{config.path} is empty or version 3, which only the global layer can use"
        if run.settings.strict:
            raise PuppetError(warning)
        return Found(None, warning + ", so it is passed over")
    return Found(config or (default_config(folder) if provider else None))
