"""Commands, with the guards that decide whether they run."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from muster_agent.errors import CommandTimeoutError, ResourceError
from muster_agent.machine.system import Completed
from muster_agent.resource import Change, Name, Resource
from muster_agent.types.native import NativeType, names, strict_flag
from muster_language import Value

Command = str | list[str]

_NOT_FOUND = 127
_SHELL_SYNTAX = re.compile(r"""[*?{}\[\]<>()~&|\\$;'`"\n#]|^\s*\w+=""")
_SHELL_WORDS = names(
    """! . : alias bg break case cd command continue do done elif else esac eval exec exit export fc fg fi for getopts
    hash if in jobs read readonly return set shift then times trap type ulimit umask unalias unset until wait
    while"""
)
_SHOWN_LINES = 1000


class ExecSpec(NamedTuple):
    """An exec resource's parameters."""

    command: Command
    refresh: Command | None
    unless: list[Command]
    onlyif: list[Command]
    creates: list[str]
    refreshonly: bool
    shell: bool
    path: list[str] | None
    environment: dict[str, str]
    cwd: str | None
    user: str | None
    group: str | None
    umask: int | None
    returns: list[str]
    timeout: float
    tries: int
    try_sleep: float
    logoutput: str
    sensitive: bool


class Exec(NativeType[ExecSpec, bool]):
    """A command. Its state is whether its guards let it run."""

    parameters = names(
        """command creates cwd environment group logoutput onlyif path provider refresh refreshonly returns timeout
        tries try_sleep umask unless user"""
    )
    refreshable = True

    def parse(self, resource: Resource) -> ExecSpec:
        given = resource.parameters
        spec = ExecSpec(
            _command("command", given.get("command", resource.title)),
            _command("refresh", given["refresh"]) if "refresh" in given else None,
            _commands("unless", given.get("unless", [])),
            _commands("onlyif", given.get("onlyif", [])),
            resource.texts("creates"),
            strict_flag(resource, "refreshonly"),
            resource.choice("provider", ("posix", "shell"), "posix") == "shell",
            ":".join(resource.texts("path")).split(":") if "path" in given else None,
            _environment(resource.texts("environment")),
            resource.text("cwd"),
            resource.text("user"),
            resource.text("group"),
            _umask(given.get("umask")),
            resource.texts("returns") or ["0"],
            resource.number("timeout", 300),
            int(resource.number("tries", 1)),
            resource.number("try_sleep", 0),
            resource.choice("logoutput", ("true", "false", "on_failure"), "on_failure"),
            bool(resource.sensitive),
        )
        if spec.tries < 1 or spec.try_sleep < 0:
            raise ResourceError("tries must be at least 1, and try_sleep cannot be negative")
        for path in (*spec.creates, "/" if spec.cwd is None else spec.cwd):
            if not path.startswith("/"):
                raise ResourceError(f"creates and cwd must be absolute paths, not {path!r}")
        if spec.path is None and not spec.shell:
            for command in (spec.command, spec.refresh or "/", *spec.unless, *spec.onlyif):
                if not (program := _program(command)).startswith("/"):
                    name = "the command" if spec.sensitive else repr(program)
                    raise ResourceError(f"{name} is not an absolute path, and there is no `path` to search for it")
        return spec

    def identity(self, resource: Resource, spec: ExecSpec) -> None:
        return None

    def relations(self, spec: ExecSpec) -> Iterator[tuple[str, Name]]:
        if spec.cwd:
            yield "require", ("file", spec.cwd)
        for command in (spec.command, *spec.onlyif, *spec.unless):
            text = command if isinstance(command, str) else command[0]
            for plain, quoted in re.findall(r'^(/\S+)|^"([^"]+)"', text, re.MULTILINE):
                if plain or command is spec.command:
                    yield "require", ("file", plain or quoted)
        if spec.user and not spec.user.isdecimal():
            yield "require", ("user", spec.user)

    def repeats(self, spec: ExecSpec) -> bool:
        return not (spec.creates or spec.unless or spec.onlyif or spec.refreshonly)

    def observe(self, spec: ExecSpec) -> bool:
        return not spec.refreshonly and self._allowed(spec)

    def plan(self, spec: ExecSpec, state: bool) -> Iterator[Change]:
        if state:
            yield Change("returns", "not run", "run", partial(self._execute, spec))

    def refresh(self, spec: ExecSpec, changed: Sequence[Change]) -> None:
        if not self._allowed(spec):
            return
        if spec.refresh is None:
            self._execute(spec)
        elif status := self._run(spec, spec.refresh).status:
            self.context.log("warning", f"the refresh command exited with {status}")

    def _allowed(self, spec: ExecSpec) -> bool:
        try:
            return (
                not any(map(os.path.exists, spec.creates))
                and all(self._run(spec, guard).status for guard in spec.unless)
                and not any(self._run(spec, guard).status for guard in spec.onlyif)
            )
        except CommandTimeoutError as error:
            if self.system.deadline is not None and time.monotonic() >= self.system.deadline:
                raise
            self.context.log("err", f"a guard gave no answer, so the command does not run: {error}")
            return False

    def _execute(self, spec: ExecSpec) -> None:
        done = self._run(spec, spec.command)
        for _ in range(spec.tries - 1):
            if str(done.status) in spec.returns:
                break
            left = spec.try_sleep if self.system.deadline is None else self.system.deadline - time.monotonic()
            time.sleep(max(0.0, min(spec.try_sleep, left)))
            done = self._run(spec, spec.command)
        failed = str(done.status) not in spec.returns
        if spec.logoutput == "true" or (failed and spec.logoutput == "on_failure"):
            lines = ["[output redacted]"] if spec.sensitive else done.stdout.splitlines()
            for line in lines[-_SHOWN_LINES:]:
                self.context.log(self.context.loglevel, line)
        if failed:
            ending = f"exited with {done.status}" if done.status >= 0 else f"was ended by signal {-done.status}"
            raise ResourceError(f"{_shown(spec, spec.command)} {ending}, where {' or '.join(spec.returns)} was wanted")

    def _run(self, spec: ExecSpec, command: Command) -> Completed:
        arguments = self._arguments(spec, command)
        environment: dict[str, str | None] = {name: os.environ.get(name) for name in ("LANG", "LC_ALL", "LANGUAGE")}
        environment |= dict.fromkeys(("HOME", "USER", "LOGNAME"))
        if spec.path is not None:
            environment["PATH"] = ":".join(spec.path)
        done = self.system.run(
            arguments,
            environment=environment | spec.environment,
            cwd=spec.cwd,
            user=spec.user,
            group=spec.group,
            umask=spec.umask,
            timeout=spec.timeout if spec.timeout > 0 else None,
            merge_output=True,
        )
        if done.status == _NOT_FOUND:
            said = "" if spec.sensitive else f": {done.stdout.strip()[-500:]}"
            raise ResourceError(f"{_shown(spec, command)} exited with 127, as when a command is not found{said}")
        return done

    def _arguments(self, spec: ExecSpec, command: Command) -> list[str]:
        """As with Ruby's `exec`, a string goes through the shell only if it holds some of the shell's syntax."""
        if spec.shell and isinstance(command, str):
            return ["/bin/sh", "-c", command]
        program = _program(command)
        found = self._find(program, spec.path or [])
        if found is None:
            name = "the command" if spec.sensitive else f"the command {program!r}"
            raise ResourceError(f"{name} {'is not executable' if os.path.exists(program) else 'was not found'}")
        words = command if isinstance(command, list) else re.split(r"[ \t]+", command.strip(" \t"))
        if isinstance(command, str) and (_SHELL_SYNTAX.search(command) or words[0] in _SHELL_WORDS):
            return ["/bin/sh", "-c", command]
        if "/" in program:
            # The path only has to show that it exists. What runs is relative to `cwd`.
            return [program, *words[1:]]
        if "PATH" in spec.environment:
            found = self.system.which(program, spec.environment["PATH"].split(":")) or found
        return [found, *words[1:]]

    def _find(self, program: str, path: list[str]) -> str | None:
        """Unlike a shell, Puppet searches the path for a relative name with a slash too, such as `./configure`."""
        places = [program] if program.startswith("/") else [os.path.join(folder, program) for folder in path]
        return next(filter(None, (self.system.which(os.path.abspath(place)) for place in places)), None)


def _shown(spec: ExecSpec, command: Command) -> str:
    if spec.sensitive:
        return "the command"
    return f"`{command}`" if isinstance(command, str) else f"`{' '.join(command)}`"


def _program(command: Command) -> str:
    if isinstance(command, list):
        return command[0]
    quoted = re.match(r""""([^"]+)"|'([^']+)'""", command)
    if quoted:
        return quoted[1] or quoted[2]
    return command.partition(" ")[0]


def _command(name: str, value: Value) -> Command:
    if type(value) is str or (type(value) is list and value and all(type(word) is str for word in value)):
        command: Command = value
        return command
    raise ResourceError(f"{name} must be a string, or a list of a program and its arguments")


def _commands(name: str, value: Value) -> list[Command]:
    return [_command(name, each) for each in (value if type(value) is list else [value])]


def _environment(settings: list[str]) -> dict[str, str]:
    if not all(re.search(r"\w=", setting) for setting in settings):
        raise ResourceError("each item of environment must have the form NAME=value")
    pairs = (setting.split("=", 1) for setting in settings)
    return {name: value for name, value in pairs if re.fullmatch(r"\w+", name)}


def _umask(value: Value) -> int | None:
    if value is not None and not (type(value) is str and re.fullmatch(r"0?[0-7]{1,4}", value)):
        raise ResourceError("umask must be quoted octal digits, such as '022'")
    return None if value is None else int(value, 8)
