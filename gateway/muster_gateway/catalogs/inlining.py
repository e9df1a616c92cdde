"""Makes a catalog static: its files' metadata rides inside, so a deploy during the run changes nothing."""

from contextlib import suppress
from typing import Any, Final

from muster_gateway.files.blobs import Blobs
from muster_gateway.files.metadata import Metadata, MetadataOptions, describe, describe_tree
from muster_gateway.files.mounts import Mounts
from muster_model.catalog import CatalogDocument, ResourceDocument
from muster_model.mounts import mounted_path
from muster_proto.errors import Refused

OWN_SERVER: Final = "puppet:///"
LEFT_TO_THE_AGENT: Final = frozenset({"checksum_value", "max_files"})
_READ: Final = ("source", "recurse", "recurselimit", "ignore", "checksum", "links", "source_permissions")


def file_resources(catalog: CatalogDocument) -> list[ResourceDocument]:
    """Those whose metadata can be known here. For any other, the agent asks the file server."""
    return [each for each in catalog["resources"] if each["type"] == "File" and _is_plain(each)]


def _is_plain(resource: ResourceDocument) -> bool:
    parameters = resource.get("parameters", {})
    if "source" not in parameters or parameters.get("ensure") == "absent" or LEFT_TO_THE_AGENT & parameters.keys():
        return False
    values = [value for name in _READ for value in _listed(parameters.get(name, ""))]
    return (
        all(isinstance(value, str | int) for value in values)
        and all(str(source).startswith(OWN_SERVER) for source in _listed(parameters["source"]))
        and not any(map(mounted_path, _listed(parameters["source"])))
        and str(parameters.get("recurselimit", 0)).isdecimal()
        and "source" not in resource.get("sensitive_parameters", ())
    )


def inlined(resources: list[ResourceDocument], mounts: Mounts, blobs: Blobs) -> dict[str, Any]:
    """The catalog's `metadata` and `recursive_metadata`."""
    single: dict[str, Metadata] = {}
    recursive: dict[str, dict[str, list[Metadata]]] = {}
    for resource in resources:
        title = resource["title"]
        parameters = resource["parameters"]
        options = _metadata_options(parameters)
        paths = {source.rstrip("/"): source[len(OWN_SERVER) :].strip("/") for source in _listed(parameters["source"])}
        present = [(url, path, found) for url, path in paths.items() if (found := mounts.find(path)) is not None]
        if not present or (options.recurse and not all(isinstance(found, dict) for _, _, found in present)):
            continue
        # What can't be described fails one resource when the agent asks for it, and not the whole catalog.
        with suppress(Refused):
            if options.recurse:
                recursive[title] = {
                    url: [_addressed(each, path) for each in describe_tree(path, found, options, blobs)]
                    for url, path, found in (present if parameters.get("sourceselect") == "all" else present[:1])
                }
            url, path, found = present[0]
            single[title] = _addressed(describe(path, found, options, blobs), path) | {"source": url}
    return {"metadata": single, "recursive_metadata": recursive}


def _addressed(metadata: Metadata, path: str) -> Metadata:
    relative = metadata["relative_path"]
    return metadata | {"content_uri": OWN_SERVER + (path if relative in (None, ".") else f"{path}/{relative}")}


def _metadata_options(parameters: dict[str, Any]) -> MetadataOptions:
    return MetadataOptions(
        checksum=str(parameters.get("checksum", "sha256")),
        links="follow" if parameters.get("links") == "follow" else "manage",
        permissions=parameters.get("source_permissions", "ignore") != "ignore",
        recurse=parameters.get("recurse") in (True, "true", "remote"),
        depth=int(parameters["recurselimit"]) if "recurselimit" in parameters else None,
        ignore=[str(pattern) for pattern in _listed(parameters.get("ignore", []))],
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
