"""A file's SELinux label: the parts that its resource gives, and the policy's defaults for the rest."""

import stat
from collections.abc import Iterator
from functools import partial

from muster_agent.machine.files import Entry
from muster_agent.resource import Change, Context
from muster_agent.types.file.spec import FileSpec

_PARTS = ("seluser", "selrole", "seltype", "selrange")
LABEL_PARAMETERS = (*_PARTS, "selinux_ignore_defaults")


def label_changes(spec: FileSpec, context: Context) -> Iterator[Change]:
    """For a file that exists. There are none where SELinux is off, or the file system has no labels."""
    policy = context.system.selinux
    if policy is None or not policy.can_label(spec.path):
        return
    with Entry(spec.path) as entry:
        found, present = entry.stat(), _parts(entry.label())
    if found is None:
        return
    ignores_defaults = spec.resource.flag("selinux_ignore_defaults")
    defaults = {} if ignores_defaults else _parts(policy.default_label(spec.path, stat.S_IFMT(found.st_mode)))
    # A file with no label gets a whole one or none, since a part cannot be stored alone.
    label = present or defaults
    if not label:
        return
    for name in _PARTS:
        wanted = spec.resource.texts(name) or [defaults.get(name, "")]
        if name == "selrange":
            wanted = [policy.raw_range(each) for each in wanted]
        if wanted[0] and present.get(name) not in wanted:
            label = label | {name: wanted[0]}
            yield Change(
                name, present.get(name), wanted[0], partial(_set, spec.path, ":".join(label.values()), context)
            )


def _parts(label: str | None) -> dict[str, str]:
    return dict(zip(_PARTS, label.split(":", 3), strict=False)) if label and ":" in label else {}


def _set(path: str, label: str, context: Context) -> None:
    with Entry(path) as entry:
        try:
            entry.set_label(label)
        except OSError as error:
            # As in Puppet, a label that the policy lacks does not hold back what depends on the file.
            context.log("warning", f"the label {label} could not be set: {error.strerror}")
