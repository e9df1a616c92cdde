"""What an operator can set about a worker."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from muster_proto.client import orchestrator_address
from muster_proto.errors import Refused


@dataclass(frozen=True)
class Settings:
    orchestrators: tuple[str, ...] = ("https://muster:8143",)
    name: str = ""
    """By default, the host's."""
    token: str = field(default="", repr=False)
    ca_fingerprint: str = ""
    state_dir: Path = Path("/var/lib/muster/worker")
    identity_dir: Path | None = None
    """By default, `identity` in `state_dir`."""
    brokers: tuple[str, ...] = ()
    """By default, those that enrolment gave."""
    processes: str = "1"
    grow_seconds: float = 0.5
    shrink_seconds: float = 60.0
    compile_seconds: float = 120.0
    compile_memory_mb: int = 4096
    compile_user: str | None = None
    """By default `nobody`, if the worker can switch to it."""
    cache_mb: int = 256
    requests_per_minute: int = 120
    classifier: Path | None = None
    classifier_seconds: float = 30.0
    strict: bool = False
    hiera_config: Path | None = None
    metrics_listen: str = "127.0.0.1:0"
    log_level: str = "info"

    def __post_init__(self) -> None:
        self.process_range()
        for url in self.orchestrators:
            orchestrator_address(url)

    def process_range(self) -> tuple[int, int]:
        if found := re.fullmatch(r"(\d{1,3})(?::(\d{1,3}))?", self.processes):
            least, most = int(found[1]), int(found[2] or found[1])
            if 1 <= least <= most:
                return least, most
        raise Refused(f"processes must be a number from 1 to 999, or a range such as 2:8, not {self.processes!r}")
