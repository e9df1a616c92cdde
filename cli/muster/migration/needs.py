"""What a catalog needs that muster's agent or gateway doesn't have."""

from collections.abc import Iterator, Mapping

from muster_language import flatten
from muster_model.catalog import CatalogDocument, ResourceDocument
from muster_model.mounts import mount_name, mounted_path
from muster_orchestrator.mounts.config import Mount
from muster_proto.errors import Forbidden


def obstacles(catalog: CatalogDocument, node: str, mounts: Mapping[str, Mount]) -> list[str]:
    """A sentence for each mount that the catalog uses and the node would not get."""
    found = []
    for name in sorted(set(_used_mounts(catalog["resources"]))):
        if name not in mounts:
            found.append(f"A source is in the mount {name!r}, which is not set up: see --fileserver-conf")
            continue
        try:
            mounts[name].own_part(node)
        except Forbidden as error:
            found.append(str(error))
    return found


def _used_mounts(resources: list[ResourceDocument]) -> Iterator[str]:
    for resource in resources:
        if resource["kind"] == "compilable_type":
            paths = map(mounted_path, flatten([resource.get("parameters", {}).get("source")]))
            yield from (mount_name(path) for path in paths if path)
