"""What an operator can set about a worker."""

import re
from dataclasses import dataclass
from pathlib import Path

from muster_model.server_facts import DEFAULT_SERVER_NAME, check_server
from muster_model.sharing import CHECK_EVERY
from muster_proto.errors import Refused
from muster_proto.fleet.settings import MemberSettings


@dataclass(frozen=True)
class Settings(MemberSettings):
    """What an operator can set in worker.toml."""

    state_dir: Path = Path("/var/lib/muster/worker")
    identity_dir: Path | None = None
    """By default, `identity` in `state_dir`."""
    processes: str = "1"
    grow_seconds: float = 0.5
    shrink_seconds: float = 60.0
    compile_seconds: float = 120.0
    compile_memory_mb: int = 4096
    compile_user: str | None = None
    """By default `nobody`, if the worker can switch to it."""
    runbooks: int = 8
    """How many it evaluates at once, each in a process of its own."""
    cache_mb: int = 256
    sharing: bool = True
    sharing_check_every: int = CHECK_EVERY
    requests_per_minute: int = 120
    classifier: Path | None = None
    classifier_seconds: float = 30.0
    strict: bool = False
    server_name: str = DEFAULT_SERVER_NAME
    server_ip: str = ""
    hiera_config: Path | None = None
    confined_paths: tuple[Path, ...] = (Path("/etc/muster/eyaml/{environment}"),)
    """What the code of a confined environment may read, beside its snapshot and the system's programs."""
    confined_first_uid: int = 2_100_000_000
    """Above the ranges that SSSD, FreeIPA and systemd's containers take by default."""
    metrics_listen: str = "127.0.0.1:0"

    def __post_init__(self) -> None:
        self.process_range()
        if not 1000 <= self.confined_first_uid <= 2**32 - 2**23:
            raise Refused(f"confined_first_uid must be from 1000 to {2**32 - 2**23}")
        if self.sharing_check_every < 0:
            raise Refused("sharing_check_every must be 1 or more, or 0 for no checks")
        try:
            check_server(self.server_name, self.server_ip)
        except ValueError as error:
            raise Refused(f"server_name and server_ip: {error}") from None
        super().__post_init__()

    def paths_for(self, confined_environment: str) -> list[Path]:
        return [Path(str(path).replace("{environment}", confined_environment)) for path in self.confined_paths]

    def process_range(self) -> tuple[int, int]:
        if found := re.fullmatch(r"(\d{1,3})(?::(\d{1,3}))?", self.processes):
            least, most = int(found[1]), int(found[2] or found[1])
            if 1 <= least <= most:
                return least, most
        raise Refused(f"processes must be a number from 1 to 999, or a range such as 2:8, not {self.processes!r}")
