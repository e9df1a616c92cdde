"""Unpacks Debian's builds of the public modules that the benchmark's control repo uses. It installs nothing."""

import subprocess
import tempfile
from pathlib import Path

LIST = Path(__file__).with_name("modules.txt")
IN_A_PACKAGE = "usr/share/puppet/modules.available"


def unpack_modules(folder: Path) -> None:
    """Fetches only those that `folder` lacks."""
    rows = [line.split() for line in LIST.read_text().splitlines() if not line.startswith("#")]
    missing = {name: package for name, package in rows if not (folder / name).exists()}
    if not missing:
        return
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        fetched = subprocess.run(
            ["apt-get", "download", *missing.values()], cwd=scratch, capture_output=True, text=True
        )
        if fetched.returncode:
            raise SystemExit(f"Cannot fetch the modules. Has `apt-get update` run?\n{fetched.stderr}")
        for name, package in missing.items():
            (archive,) = Path(scratch).glob(f"{package}_*.deb")
            subprocess.run(["dpkg-deb", "--extract", archive, Path(scratch, name)], check=True)
            (module,) = Path(scratch, name, IN_A_PACKAGE).iterdir()
            module.rename(folder / name)
