"""Starts a local fleet, converges it, damages a file and shows the drift repaired."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NODE = "node1.example.com"


def muster(*arguments: str, show: bool = True) -> str:
    if show:
        print(f"\n$ muster {shlex.join(arguments)}", flush=True)
    done = subprocess.run(
        [sys.executable, "-m", "muster", *arguments], stdout=None if show else subprocess.PIPE, text=True
    )
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, default=ROOT / ".demo", help="for the fleet's state")
    folder = parser.parse_args().dir.resolve()
    place, started = os.path.relpath(folder), time.monotonic()
    os.environ["MUSTER_CONFIG"] = str(folder / "operator.toml")
    if folder.exists():
        muster("down", "--dir", place, show=False)
    muster("up", "--dir", place, "--code", os.path.relpath(ROOT / "examples" / "control-repo"), "--detach")
    muster("run", "*")

    damaged = folder / "nodes" / NODE / "etc" / "nginx" / "nginx.conf"
    wanted = damaged.read_text()
    print(f"\nSomeone edits {os.path.relpath(damaged)} by hand.", flush=True)
    damaged.write_text(wanted.replace("worker_connections", "# worker_connections"))
    muster("run", "*")
    if damaged.read_text() != wanted:
        sys.exit("The file was not repaired.")
    print("The drift is repaired, and no catalog had to be compiled again.")
    muster("nodes")

    status = json.loads(muster("status", "--json", show=False))
    print(f"\nThat took {time.monotonic() - started:.0f} seconds, and the fleet is still running.")
    print(f"  Dashboard  {status['dashboard']}  (sign in with the token in {place}/operator.toml)")
    print(f"  Metrics    {'  '.join(status['metrics'])}")
    print(f"  Use it     export MUSTER_CONFIG={shlex.quote(os.environ['MUSTER_CONFIG'])}")
    command = os.path.relpath(Path(sys.executable).with_name("muster"))
    print(f"  End it     {shlex.join([command, 'down', '--dir', place])}")


if __name__ == "__main__":
    main()
