"""Reads outside the code, kept as questions that can be asked again.

A compile logs each probe with its answer, in order. To see whether its catalog still holds, the probes are asked in
that order until one answers otherwise. Up to there a compile would have asked the very same, so no program runs that a
compile would not have run, and the compile that follows takes over what the programs printed.

Files are looked at once more at the end, both times. One that changed meanwhile has no single answer to keep.
"""

import hashlib
import json
import os
import stat
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Final, NamedTuple

from muster_language.code.tree import list_folder, read_file
from muster_language.errors import PuppetError

SPECIAL: Final = "special"
"""The answer for a device, a pipe or a socket, whose content is no fixed thing."""


class Probe(NamedTuple):
    """One question to the world outside the code."""

    kind: str
    """`entry` (what is at a path), `file` (its content too), `listing`, `variable`, `status` (whether a program
    succeeds), `program` (its output too) or Ruby's `call`."""
    subject: str
    """A path or a name. For the last three kinds, a JSON array: the program or Ruby file, then what it is given."""
    turn: int = 0
    """How often the compile had run the same before. A second run may give something else."""

    @property
    def runs_code(self) -> bool:
        return self.kind in ("status", "program", "call")

    def __str__(self) -> str:
        """In words, and without the arguments, which may be secrets."""
        return _WORDS[self.kind] % (json.loads(self.subject)[0] if self.runs_code else self.subject)


_WORDS: Final = {
    "entry": "the file %s",
    "file": "the file %s",
    "listing": "the folder %s",
    "variable": "the environment variable %s",
    "status": "the success of %s",
    "program": "the output of %s",
    "call": "the result of %s",
}


class Output(NamedTuple):
    """What a program printed, or why it failed."""

    text: bytes = b""
    error: str | None = None


Answered = tuple[Probe, str]
Results = dict[Probe, Any]
"""What the programs and calls that have run for one request gave."""


class Probes:
    """Asks the probes of one compile, or of one check of a catalog, and logs their answers."""

    def __init__(self, results: Results | None = None) -> None:
        self.results: Results = {} if results is None else results
        self.answers: dict[Probe, str] = {}
        self.reuses_looks = True
        """False where files are expected to change, as on a node while it resolves Deferred values."""
        self.era = 0
        """Goes up each time that the earlier looks may have become stale, or must be recorded again."""
        self._trace: dict[Answered, None] | None = None
        self._current: dict[tuple[str, str], str] = {}
        self._turns: Counter[tuple[str, str]] = Counter()
        self._changed: dict[Probe, None] = {}

    def look(self, kind: str, subject: str) -> str:
        """The answer to a probe that runs no code."""
        answer = self._current.get((kind, subject)) if self.reuses_looks else None
        if answer is None:
            answer = self._current[kind, subject] = _LOOKS[kind](subject)
        elif self._trace is None:
            return answer
        self.log(Probe(kind, subject), answer)
        return answer

    def hold(self, looks: Iterable[Answered]) -> bool:
        return all(self.look(probe.kind, probe.subject) == answer for probe, answer in looks)

    @contextmanager
    def traced(self) -> Iterator[dict[Answered, None]]:
        """Gathers what is asked within the block, in order."""
        outer = self._trace
        inner = self._trace = {}
        try:
            yield inner
        finally:
            self._trace = outer
            if outer is not None:
                outer.update(inner)

    def look_afresh(self) -> None:
        """For when code has run that may have written files."""
        self._current.clear()
        self.era += 1

    def content(self, path: str) -> bytes | None:
        content = read_file("/", path)
        self.log(Probe("file", path), _entry(path) if content is None else digest(content))
        return content

    def listing(self, path: str) -> tuple[str, ...] | None:
        names = list_folder("/", path)
        self.log(Probe("listing", path), ascii(names))
        return names

    def output(self, kind: str, command: Sequence[str], seconds: float) -> Output:
        probe = self.next_turn(kind, json.dumps(command))
        if probe not in self.results:
            given = _run(command, seconds)
            self.results[probe] = given if kind == "program" else Output(error=given.error)
        output: Output = self.results[probe]
        self.log(probe, output.error or digest(output.text))
        self.look_afresh()
        return output

    def next_turn(self, kind: str, subject: str) -> Probe:
        self._turns[kind, subject] += 1
        return Probe(kind, subject, self._turns[kind, subject] - 1)

    def log(self, probe: Probe, answer: str) -> None:
        if self._trace is not None:
            self._trace[probe, answer] = None
        if self.answers.setdefault(probe, answer) != answer:
            self._changed[probe] = None

    def changed_meanwhile(self) -> list[Probe]:
        """The probes that have given two answers, counting a last look."""
        self.look_afresh()
        for probe, answer in self.answers.items():
            if probe.kind in _LOOKS and _LOOKS[probe.kind](probe.subject) != answer:
                self._changed[probe] = None
        return list(self._changed)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _entry(path: str) -> str:
    try:
        mode = os.stat(path).st_mode
    except (OSError, ValueError):
        return "absent"
    if stat.S_ISREG(mode):
        return "file"
    return "folder" if stat.S_ISDIR(mode) else SPECIAL


def _file(path: str) -> str:
    entry = _entry(path)
    if entry != "file":
        return entry
    try:
        with open(path, "rb", buffering=0) as file:
            hasher = hashlib.sha256()
            while chunk := file.read(1 << 16):
                hasher.update(chunk)
            return hasher.hexdigest()
    except OSError:
        return "unreadable"


def _listing(path: str) -> str:
    try:
        return ascii(list_folder("/", path))
    except PuppetError:
        return "unreadable"


def _variable(name: str) -> str:
    return ascii(os.environ.get(name))


_LOOKS: Final[dict[str, Callable[[str], str]]] = {
    "entry": _entry,
    "file": _file,
    "listing": _listing,
    "variable": _variable,
}


def _run(command: Sequence[str], seconds: float) -> Output:
    import subprocess

    program = command[0]
    try:
        done = subprocess.run(
            command,
            cwd=os.path.dirname(program),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        return Output(error=f"{program} took more than {seconds:g} seconds")
    except (OSError, ValueError) as error:
        return Output(error=f"Cannot run {program}: {error}")
    if done.returncode:
        last_words = done.stdout[-500:].decode(errors="replace")
        return Output(error=f"{program} ended with status {done.returncode}: {last_words}")
    return Output(done.stdout)
