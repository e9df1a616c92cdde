"""Gives Puppet and muster the same random resources and starting states, and compares what each leaves.

This part builds the image and enters it. `run.py` runs the trials there. docs/resource-types.md says how to use it.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.differential.image import prepare
from tests.support.chroot import PROJECT, booted, image_folder


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description="Other options go to run.py.")
    parser.add_argument("--modules", type=Path, help="a folder of modules to use before Debian's")
    options, others = parser.parse_known_args()
    lent = [options.modules.resolve()] if options.modules else []
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        image = image_folder(Path(scratch, "image"))
        prepare(image)
        with booted(image, Path(scratch, "root"), lent) as debian:
            command = [sys.executable, "-u", "-m", "tests.differential.run", *others, *(f"--modules={m}" for m in lent)]
            return subprocess.call(debian.command(f"cd {shlex.quote(str(PROJECT))} && {shlex.join(command)}"))


if __name__ == "__main__":
    sys.exit(main())
