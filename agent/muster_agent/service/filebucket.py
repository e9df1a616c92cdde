"""The fleet's filebucket, as this node's runs and `muster backups` use it."""

from muster_agent.errors import ResourceError
from muster_agent.service.client import LazyClient
from muster_model.filebucket import BackupName
from muster_proto.errors import FleetError
from muster_proto.fleet.filebucket import CentralBucket


class FleetBucket:
    """A `RemoteBucket` that the orchestrator keeps."""

    def __init__(self, client: LazyClient) -> None:
        self._client = client

    def store(self, name: BackupName, content: bytes) -> None:
        try:
            bucket = CentralBucket(self._client.loaded)
            if not bucket.holds(name):
                bucket.store(name, content)
        except FleetError as error:
            raise ResourceError(f"cannot back up {name.path} to the central filebucket: {error}") from None

    def fetch(self, name: BackupName) -> bytes:
        try:
            return CentralBucket(self._client.loaded).fetch(name)
        except FleetError as error:
            raise ResourceError(f"cannot fetch the backup from the central filebucket: {error}") from None
