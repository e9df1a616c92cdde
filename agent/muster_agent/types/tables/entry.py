"""What the table types share: the fields of one entry, as they are and as they are wanted."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Resource

Fields = dict[str, str]
Wanted = dict[str, list[str]]
"""For each managed field, the values that will do. As in Puppet, the first is the one that gets written."""


def ensure_of(resource: Resource, properties: Iterable[str]) -> str:
    """`present` or `absent`. It is empty, and nothing is managed, for a resource that sets no property."""
    sets_any = not resource.parameters.keys().isdisjoint(properties)
    return resource.choice("ensure", ("present", "absent"), "present" if sets_any else "")


def wanted_fields(resource: Resource, names: Iterable[str]) -> Wanted:
    return {name: values for name in names if (values := resource.texts(name))}


def entry_changes(
    ensure: str, present: Mapping[str, str] | None, wanted: Wanted, save: Callable[[], None]
) -> Iterator[Change]:
    """`save` puts the whole entry right, so it is called once however many fields differ."""
    if present is None:
        if ensure == "present":
            yield Change("ensure", "absent", "present", save)
    elif ensure == "absent":
        yield Change("ensure", "present", "absent", save)
    else:
        save_once = cache(save)
        for name, values in wanted.items():
            if present.get(name, "") not in values:
                yield Change(name, present.get(name) or "absent", values[0] or "absent", save_once)


def updated(present: Mapping[str, str], wanted: Wanted) -> Fields:
    """The fields once each that will not do has been replaced."""
    return {**present, **{name: values[0] for name, values in wanted.items() if present.get(name) not in values}}


def target_path(resource: Resource) -> str | None:
    path = resource.text("target")
    return None if path is None or path == "absent" else os.path.normpath(path)


def require_fields(fields: Mapping[str, str], *names: str) -> None:
    if missing := [name for name in names if not fields.get(name)]:
        raise ResourceError(f"the entry cannot be written without {' and '.join(missing)}")
