"""Which reads of the code two snapshots answer differently."""

from muster_model.snapshot import SnapshotIndex


def changed_reads(old: SnapshotIndex, new: SnapshotIndex) -> set[tuple[str, str]]:
    """The file reads, as a read set names them, that two versions answer differently.

    A change of `basemodulepath` or `puppet` is not among them: it touches every catalog.
    """
    before, after = old.files, new.files
    added_or_removed = before.keys() ^ after.keys()
    changed = {("file", path) for path, entry in before.items() if after.get(path, entry).digest != entry.digest}
    if old.version != new.version:
        changed.add(("root", "."))
    for path, _ in old.extras.links.items() ^ new.extras.links.items():
        changed.add(("links", path.rpartition("/")[0] or "."))
    if not added_or_removed and old.extras.empty_folders == new.extras.empty_folders:
        return changed
    for path in added_or_removed:
        changed.add(("file", path))
        steps = path.split("/")
        for place in range(len(steps) - 1):
            changed.add(("holders", "/".join((*(steps[:place] or ["."]), "*", *steps[place + 1 :]))))
    old_listings, new_listings = _listings(old), _listings(new)
    changed |= {("folder", path) for path in old_listings.keys() ^ new_listings.keys()}
    for path in old_listings.keys() | new_listings.keys():
        if old_listings.get(path) != new_listings.get(path):
            changed.add(("listing", path))
    return changed


def _listings(index: SnapshotIndex) -> dict[str, set[str]]:
    listings: dict[str, set[str]] = {".": set()}
    listings.update((path, set()) for path in index.extras.empty_folders)
    for path in (*index.files, *index.extras.empty_folders):
        ending = "" if path in index.files else "/"
        while path:
            path, _, name = path.rpartition("/")
            listings.setdefault(path or ".", set()).add(name + ending)
            ending = "/"
    return listings
