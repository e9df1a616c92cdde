"""Finds the module whose Ruby code defines a resource type."""

import os
from collections.abc import Iterator, Mapping

# Where the packages of Puppet and OpenVox keep the types that have left its core, such as augeas.
BUNDLED_MODULES = ("/opt/puppetlabs/puppet/vendor_modules", "/usr/share/puppet/vendor_modules")


def module_defining(type_name: str, modules: Mapping[str, str]) -> str | None:
    """The module's folder. The environment's modules come before those that an installed Puppet brings."""
    if not type_name.isidentifier():
        return None
    folders = (*modules.values(), *_bundled())
    return next((each for each in folders if os.path.isfile(f"{each}/lib/puppet/type/{type_name}.rb")), None)


def _bundled() -> Iterator[str]:
    for folder in filter(os.path.isdir, BUNDLED_MODULES):
        yield from (os.path.join(folder, name) for name in sorted(os.listdir(folder)))
