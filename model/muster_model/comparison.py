"""How muster's catalog for a node differs from the one that Puppet gave it."""

from muster_model.catalog import CatalogContent, CatalogDocument, ResourceDocument, renamed_edges
from muster_model.diff import ParameterChange, ResourceChange, catalog_changes
from muster_model.placeholders import fill_in_secrets


def changes_from_puppet(
    theirs: CatalogDocument, ours: CatalogContent, with_other_placeholders: CatalogDocument | None = None
) -> list[ResourceChange]:
    """If `ours` has placeholders for secrets, a second catalog with other ones shows what not to compare."""
    real = _plain(theirs)
    compiled = _plain(ours.catalog)
    secrets = set(ours.secrets)
    if with_other_placeholders is not None:
        secrets |= fill_in_secrets(compiled, _plain(with_other_placeholders), real)
    changes = catalog_changes(CatalogContent(real), CatalogContent(compiled, secrets=list(secrets)), lambda _: None)
    before, after = set(theirs.get("classes", ())), set(ours.catalog.get("classes", ()))
    if before != after:
        classes = ParameterChange(name="(classes)", before=sorted(before - after), after=sorted(after - before))
        changes.append(ResourceChange(resource="Catalog", action="changed", exported=False, parameters=[classes]))
    return changes


def _plain(catalog: CatalogDocument) -> CatalogDocument:
    """An agent's copy of a catalog spells the main class otherwise, and drops any name that repeats its title."""
    resources: list[ResourceDocument] = []
    for resource in catalog["resources"]:
        title = "main" if (resource["type"], resource["title"]) == ("Class", "Main") else resource["title"]
        parameters = dict(resource.get("parameters", {}))
        if parameters.get("name") == title:
            del parameters["name"]
        resources.append(resource | {"title": title, "parameters": parameters})
    return {"resources": resources, "edges": renamed_edges(catalog["edges"], {"Class[Main]": "Class[main]"})}
