"""The central filebucket, as a node or its gateway reaches it."""

from typing import TYPE_CHECKING

from muster_model.filebucket import BackupName
from muster_proto.errors import NotFound, Unavailable
from muster_proto.messages import BucketRequest

if TYPE_CHECKING:
    from muster_proto.fleet.client import OrchestratorClient


class CentralBucket:
    """One node's backups. A gateway gives the certificate of the node that it speaks for."""

    def __init__(self, client: "OrchestratorClient", node_certificate: bytes = b"") -> None:
        self._client = client
        self._node_certificate = node_certificate

    def holds(self, name: BackupName) -> bool:
        """Asking with a path counts as backing that file up again, so retention starts anew."""
        return bool(self._ask(BucketRequest.HOLDS, name))

    def store(self, name: BackupName, content: bytes) -> None:
        self._ask(BucketRequest.STORE, name, content)

    def fetch(self, name: BackupName) -> bytes:
        if not self.holds(BackupName(name.algorithm, name.checksum)):
            raise NotFound(f"The filebucket has no file of this node's with the checksum {name.checksum}")
        content = self._ask(BucketRequest.FETCH, name)
        if not name.matches(content):
            raise Unavailable(f"The backup with the checksum {name.checksum} arrived damaged or cut short")
        return content

    def _ask(self, action: BucketRequest.Action, name: BackupName, content: bytes = b"") -> bytes:
        request = BucketRequest(
            action=action,
            algorithm=name.algorithm,
            checksum=name.checksum,
            path=name.path,
            secret=name.secret,
            node_certificate=self._node_certificate,
        )
        return self._client.filebucket(request, content)
