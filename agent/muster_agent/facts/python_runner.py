"""The child process that runs modules' Python facts."""

import json
import os
import runpy
import sys
import traceback
from typing import Any


def main() -> None:
    request = json.loads(sys.stdin.readline())
    # What a fact prints must not mix with the answers.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def tell(*message: Any) -> None:
        print(json.dumps(message, default=str), file=answers)

    known = request["known"] | request["settled"]
    for path in request["files"]:
        if f"file {path}" in request["skipped"]:
            continue
        tell("begin", f"file {path}")
        try:
            function = runpy.run_path(path).get("facts")
            if not callable(function):
                raise TypeError("it must define facts(known)")
            found = function(dict(known)) or {}
            if not isinstance(found, dict):
                raise TypeError(f"facts() must return a dict, not {type(found).__name__}")
            for name, value in found.items():
                try:
                    tell("fact", str(name).lower(), value)
                except (TypeError, ValueError, RecursionError) as error:
                    tell("problem", f"The fact {name} of {path} is left out: JSON can't carry it: {error}")
                else:
                    known[str(name).lower()] = value
        except (Exception, SystemExit) as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
            place = f"{path}:{lines[-1]}" if lines else path
            tell("problem", f"The facts of {place} are left out: {type(error).__name__}: {error}")
        tell("end")
    tell("done")


if __name__ == "__main__":
    main()
