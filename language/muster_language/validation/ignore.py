"""The list of files that validation passes over."""

import re
from collections.abc import Sequence

from pathspec import GitIgnoreSpec

from muster_language.code.inputs import Inputs
from muster_language.errors import PuppetError, Source
from muster_model.snapshot import IGNORE_FILE


class IgnoreList:
    """The repo's ignore file, and further patterns, in the notation of .gitignore."""

    def __init__(self, inputs: Inputs, modulepath: Sequence[str], more: Sequence[str] = ()) -> None:
        source = Source(IGNORE_FILE, (inputs.file(IGNORE_FILE) or b"").decode("utf-8-sig", errors="replace"))
        lines = source.text.splitlines()
        for number, line in enumerate([*lines, *more], 1):
            try:
                GitIgnoreSpec.from_lines([line])
            except (ValueError, re.error):
                place = source.at_line(number) if number <= len(lines) else None
                raise PuppetError(f"{line!r} is not a pattern of files to ignore", place) from None
        self._spec = GitIgnoreSpec.from_lines([*lines, *more])
        self._modulepath = modulepath

    def __contains__(self, path: str) -> bool:
        """A module's file also goes by `MODULE/...`, which holds wherever the module lies, as in a snapshot."""
        in_modules = [path.removeprefix(f"{folder}/") for folder in self._modulepath if path.startswith(f"{folder}/")]
        verdicts = {self._spec.check_file(name).include for name in (path, *in_modules)}
        return True in verdicts and False not in verdicts
