"""A small module's files, as the gateway's mounts hold them."""

from muster_gateway.files.mounts import Mounts
from muster_model.snapshot import Entry, SnapshotIndex

PATHS = ("a/x.conf", "a/.hidden", "a/x*", "a/sub/y.conf", "a/sub/deep/z", "b/x.conf", "b/w")
MOUNTS = Mounts(SnapshotIndex({f"site/m/files/{path}": Entry(path, 1, path == "b/w") for path in PATHS}), ["site/m"])
