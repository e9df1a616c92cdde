"""A module whose files have links and empty folders, and what Puppet 7.23 makes of them on a node."""

import os

from tests.support.repos import write_files

SITE = """
    $out = $facts['sandbox']
    ['manage', 'follow'].each |$links| {
      ['d', 'bad', 'd/l', 'd/ld', 'd/empty', 'd/ld/s', 'd/far'].each |$source| {
        file { "${out}/${links}-${regsubst($source, '/', '_', 'G')}":
          source => "puppet:///modules/m/${source}", recurse => true, links => $links }
      }
    }
    file { "${out}/second": source => ['puppet:///modules/m/bad/gone', 'puppet:///modules/m/a%20b'] }
    file { "${out}/masked": source => 'puppet:///modules/m/masked' }
    """

_TREE = {"": "folder", "/a": "a", "/empty": "folder", "/sub": "folder", "/sub/s": "s"}
_MANAGED = {"/l": "-> a", "/ld": "-> sub", "/far": "-> ../../../../../outside"}
_FOLLOWED = {"/l": "a", "/ld": "folder", "/ld/s": "s", "/far": "outside"}
EXPECTED = {
    **{f"manage-d{path}": state for path, state in (_TREE | _MANAGED).items()},
    **{f"follow-d{path}": state for path, state in (_TREE | _FOLLOWED).items()},
    **{f"manage-d_{path[1:]}": state for path, state in _MANAGED.items()},
    **{f"follow-d_{path[1:]}": state for path, state in _FOLLOWED.items()},
    **{f"{links}-d_empty": "folder" for links in ("manage", "follow")},
    **{f"{links}-d_ld_s": "s" for links in ("manage", "follow")},
    "manage-bad": "folder",
    "manage-bad/gone": "-> nowhere",
    "manage-bad/ok": "ok",
    "second": "percent",
    "masked": "-> /dev/null",
}
"""But for `follow-bad`, which fails on the link that leads nowhere, and gets nothing in it."""


def write_linked_code(folder):
    files = {"d/a": "a", "d/sub/s": "s", "bad/ok": "ok", "a%20b": "percent", "a b": "space"}
    write_files(folder, {"outside": "outside"})
    code = write_files(folder / "code", {"manifests/site.pp": SITE})
    served = write_files(code / "modules/m/files", files)
    (served / "d/empty").mkdir()
    links = {"d/l": "a", "d/ld": "sub", "d/far": "../../../../../outside", "bad/gone": "nowhere", "masked": "/dev/null"}
    for path, target in links.items():
        (served / path).symlink_to(target)
    return code


def found_in(folder):
    """In the form of `EXPECTED`."""
    found = {}
    for above, folders, files in os.walk(folder):
        for path in (folder / above / name for name in folders + files):
            if path.is_symlink():
                state = f"-> {os.readlink(path)}"
            elif path.is_dir():
                state = "folder"
            else:
                state = path.read_text()
            found[str(path.relative_to(folder))] = state
    return {path: state for path, state in found.items() if path != "follow-bad"}
