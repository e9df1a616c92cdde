import hashlib

from muster_model.snapshot import EXTRAS_FILE, Entry, Extras, SnapshotIndex
from muster_worker.fleet.folders import Folders


def test_a_converted_folder_has_the_new_versions_empty_folders_and_links(tmp_path):
    contents = {}

    def index(paths, extras):
        files = dict.fromkeys(paths, b"text") | {EXTRAS_FILE: extras.encode()}
        entries = {path: Entry(hashlib.sha256(content).hexdigest(), len(content)) for path, content in files.items()}
        contents.update({entries[path].digest: content for path, content in files.items()})
        return SnapshotIndex(entries, extras=extras)

    old = index(["emptied/a"], Extras({}, frozenset({"gone/deep", "filled", "kept", "now-a-file"})))
    new = index(["filled/a", "now-a-file"], Extras({"kept/link": "nowhere"}, frozenset({"emptied", "kept"})))
    folders = Folders(tmp_path, lambda digests: ((digest, [contents[digest]]) for digest in digests))
    folders.lay_out(old)
    folders.convert(old, new)
    code = folders.path(new.version) / "code"
    found = {str(path.relative_to(code)) for path in code.rglob("*")}
    assert found == {EXTRAS_FILE, "emptied", "filled", "filled/a", "kept", "now-a-file"}
    assert folders.index(new.version) == new
    assert folders.is_whole(new)
