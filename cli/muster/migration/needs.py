"""What a catalog needs that muster's agent or gateway doesn't have."""

import re
from collections.abc import Iterator
from typing import Final

from muster_language.values import flatten
from muster_model.catalog import CatalogDocument, ResourceDocument

_OTHER_MOUNT: Final = re.compile(r"puppet://[^/]*/+(?!(?:modules|plugins|pluginfacts|locales)(?:/|$))([^/]+)")


def obstacles(catalog: CatalogDocument) -> list[str]:
    return sorted(set(_obstacles(catalog["resources"])))


def _obstacles(resources: list[ResourceDocument]) -> Iterator[str]:
    parameters = [each.get("parameters", {}) for each in resources if each["kind"] == "compilable_type"]
    for given in parameters:
        for source in flatten([given.get("source")]):
            if isinstance(source, str) and (mount := _OTHER_MOUNT.match(source)):
                yield f"A source is in the mount {mount[1]!r} of fileserver.conf, and muster serves only modules"
