"""Keeps the content of mounts out of the logs and reports of Puppet's agent."""

from muster_model.catalog import ResourceDocument, leaves
from muster_model.mounts import mounted_path


def hide_mounted_diffs(resources: list[ResourceDocument]) -> None:
    """Sets `show_diff => false` on each file that may get its content, or a fragment of it, from a mount."""
    concatenated = set()
    for resource in resources:
        parameters = resource.get("parameters", {})
        if not any(map(mounted_path, _texts(parameters.get("source")))):
            continue
        if resource["type"] == "File":
            parameters["show_diff"] = False
        elif resource["type"] == "Concat_fragment":
            concatenated.update(_texts([parameters.get("target"), parameters.get("tag")]))
    for resource in resources:
        if concatenated and resource["type"] == "Concat_file":
            parameters = resource.setdefault("parameters", {})
            if concatenated.intersection(_texts([resource["title"], parameters.get("path"), parameters.get("tag")])):
                parameters["show_diff"] = False


def _texts(value: object) -> list[str]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, str)]
