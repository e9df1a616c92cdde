"""The files of a module that run on nodes. No read set names them, since no compile needs to."""

from typing import Final

PLUGIN_FOLDERS: Final = ("lib", "facts.d", "functions", "types", "promise_types")
"""Every agent is sent these folders of every module."""
_FOR_DEFERRED: Final = (
    "functions/",
    "types/",
    "lib/puppet/functions/",
    "lib/puppet/parser/functions/",
    "lib/puppet/datatypes/",
    "lib/muster/functions/",
)
_FOR_SERVERS: Final = ("lib/puppet/reports/", "lib/hiera/")


def runs_on_nodes(path: str, *, with_deferred: bool) -> bool:
    """Whether a node may run a snapshot's file. Functions run only where the catalog holds a Deferred value.

    Any folder may be on the module path, so the file counts if it does as part of a module at any depth.
    """
    steps = path.split("/")
    plugins = ("/".join(steps[depth:]) for depth in range(1, len(steps) - 1) if steps[depth] in PLUGIN_FOLDERS)
    unused = _FOR_SERVERS if with_deferred else _FOR_SERVERS + _FOR_DEFERRED
    return any(not plugin.startswith(unused) for plugin in plugins)
