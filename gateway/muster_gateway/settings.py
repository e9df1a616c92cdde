"""What an operator can set about a gateway."""

from dataclasses import dataclass
from pathlib import Path

from muster_proto.errors import Refused
from muster_proto.fleet.settings import MemberSettings


@dataclass(frozen=True)
class Settings(MemberSettings):
    """What an operator can set in gateway.toml."""

    state_dir: Path = Path("/var/lib/muster/gateway")
    listen: str = "127.0.0.1"
    port: int = 8140
    max_waiting: int = 200
    catalog_seconds: float = 180.0
    retry_seconds: int = 60
    cache_mb: int = 512
    files_mb: int = 2048
    metrics_listen: str = "127.0.0.1:0"

    def __post_init__(self) -> None:
        if self.port > 65535:
            raise Refused("A port is at most 65535")
        if not (self.max_waiting and self.catalog_seconds and self.retry_seconds):
            raise Refused("max_waiting, catalog_seconds and retry_seconds must be more than zero")
        super().__post_init__()
