"""Checks the Ruby that modules' templates, functions and facts run in."""

import shutil
from typing import Final

from muster.doctor.findings import Finding
from muster_proto.runtime.programs import run_program

OLDEST: Final = (3, 0)
USES: Final = "modules' ERB templates, Ruby functions and Ruby facts"


def check_ruby(needed: bool) -> Finding:
    program = shutil.which("ruby")
    if program is None:
        if needed:
            return Finding("ruby", "warning", f"There is no `ruby` on the PATH, and {USES} need it")
        return Finding("ruby", "ok", "There is none, and only workers and agents use it")
    try:
        command = [program, "--disable-gems", "-rjson", "-rerb", "-e", "print RUBY_VERSION"]
        release = run_program(command, timeout=60).stdout.decode()
        is_new_enough = tuple(map(int, release.split("."))) >= OLDEST
    except (OSError, ValueError):
        return Finding("ruby", "failed" if needed else "warning", f"{program} does not run, or lacks json or erb")
    if not is_new_enough:
        return Finding("ruby", "warning", f"{program} is {release}, and {USES} need {OLDEST[0]}.{OLDEST[1]} or later")
    return Finding("ruby", "ok", f"{program} is {release}")
