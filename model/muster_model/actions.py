"""What a job can have a node do other than a run, and what comes of it.

An action is complete in itself: its parameters are checked, and its files are named by digest. To add a kind, write
its record here, list it in `Action`, and give the agent its entry in `muster_agent.actions.kinds`.
"""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, Final, Literal, Self

import msgspec
from msgspec import Struct

from muster_model.errors import Refused
from muster_model.sources import content_digests

REDACTED: Final = "Sensitive [value redacted]"
ACTION_LIMIT: Final = 8 * 2**20
"""Bytes of one node's action, as JSON."""
LIVE_MESSAGES: Final = 500
LIVE_TEXT_LIMIT: Final = 8192
"""While its action runs, a node may send that many pieces of output, each of this many characters."""
InputMethod = Literal["both", "stdin", "environment", "powershell"]
Parameters = dict[str, Any]


class ErrorKind(StrEnum):
    """Why an action failed, where the task itself doesn't say. Those that Bolt has keep its names."""

    COMMAND = "puppetlabs.tasks/command-error"
    TASK = "puppetlabs.tasks/task-error"
    TASK_FILE = "puppetlabs.tasks/task_file_error"
    UNREACHABLE = "puppetlabs.tasks/connect-error"
    NO_IMPLEMENTATION = "bolt/no-implementation"
    INVALID_ERROR = "bolt/invalid-task-error"
    UNNAMED = "bolt/error"
    AGENT_TOO_OLD = "muster/agent-too-old"
    CANCELLED = "muster/cancelled"
    FROZEN = "muster/frozen"
    INTERRUPTED = "muster/interrupted"
    NO_RESULT = "muster/no-result"
    OUTPUT_LIMIT = "muster/output-limit"
    REFUSED = "muster/refused"
    SKIPPED = "muster/skipped"
    TIMEOUT = "muster/timeout"


class ActionFile(Struct, frozen=True):
    """A file that an action needs on the node."""

    path: str
    """Within the action's own folder."""
    digest: str


class BaseAction(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, tag_field="kind"):
    """What every kind of action has. An agent refuses one with a field that it doesn't know."""

    run_as: str | None = None
    secrets: tuple[str, ...] = ()
    """Texts to keep out of what is shown of it."""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def subject(self) -> str:
        """What it runs: a task's name, or a command's text."""
        raise NotImplementedError

    @property
    def restarts_node(self) -> bool:
        """Whether the node is expected to fall silent before it answers."""
        return False

    def files(self) -> Iterable[ActionFile]:
        """All that the node may fetch for it."""
        return ()

    def inputs(self) -> Parameters:
        """What else it is given, as an audit entry may have it once `secrets` are blanked."""
        return {}


class Command(BaseAction, frozen=True, tag="command"):
    """A line for the node's shell."""

    text: str
    variables: dict[str, str] = {}

    @property
    def subject(self) -> str:
        return self.text

    def inputs(self) -> Parameters:
        return dict.fromkeys(self.variables, REDACTED)


class Script(BaseAction, frozen=True, tag="script"):
    """A file to copy to the node and run there."""

    name: str
    file: ActionFile
    arguments: tuple[str, ...] = ()
    variables: dict[str, str] = {}

    @property
    def subject(self) -> str:
        return self.name

    def files(self) -> Iterable[ActionFile]:
        return (self.file,)

    def inputs(self) -> Parameters:
        return {"arguments": list(self.arguments), **dict.fromkeys(self.variables, REDACTED)}


class Implementation(Struct, frozen=True):
    """One way to run a task, for the nodes that have the features that it requires."""

    executable: ActionFile
    requirements: tuple[str, ...] = ()
    input_method: InputMethod = "both"
    files: tuple[ActionFile, ...] = ()


class Task(BaseAction, frozen=True, tag="task"):
    """A task, with parameters that are checked and have their defaults."""

    name: str
    parameters: Parameters = {}
    sensitive: tuple[str, ...] = ()
    """Names of parameters."""
    noop: bool = False
    implementations: tuple[Implementation, ...] = ()
    builtin: str | None = None
    """Set for one of the agent's own, which has no implementations."""

    @property
    def subject(self) -> str:
        return self.name

    @property
    def restarts_node(self) -> bool:
        return self.builtin == "reboot"

    def files(self) -> Iterable[ActionFile]:
        return [file for each in self.implementations for file in (each.executable, *each.files)]

    def inputs(self) -> Parameters:
        return {name: REDACTED if name in self.sensitive else value for name, value in self.parameters.items()}


class Upload(BaseAction, frozen=True, tag="upload"):
    """A file or folder to put on the node. Its paths all start with the same name, which is the source's last."""

    source: str
    destination: str
    tree: tuple[ActionFile, ...] = ()
    folders: tuple[str, ...] = ()
    executables: tuple[str, ...] = ()
    contents: dict[str, bytes] = {}
    """By path, for files that are in no snapshot."""

    @property
    def subject(self) -> str:
        return f"{self.source} to {self.destination}"

    def files(self) -> Iterable[ActionFile]:
        return self.tree


class Download(BaseAction, frozen=True, tag="download"):
    """A file or folder to bring from the node. The result's `_sensitive` has each file's content in Base64, by path."""

    source: str
    destination: str
    """Below the folder of downloads, for the client that saves them."""

    @property
    def subject(self) -> str:
        return self.source


class Ping(BaseAction, frozen=True, tag="ping"):
    """Nothing: it succeeds once the node answers."""

    @property
    def subject(self) -> str:
        return "wait until available"


class PluginAction(BaseAction, frozen=True, kw_only=True):
    """An action that needs an environment's plugins, as a run does."""

    environment: str
    puppet: int
    plugins: tuple[ActionFile, ...] = ()
    """Each is below `modules`."""
    executables: tuple[str, ...] = ()

    def files(self) -> Iterable[ActionFile]:
        return self.plugins


class Inspect(PluginAction, frozen=True, tag="inspect"):
    """Reads the node's facts, or with `resources` the present state of those types and references."""

    resources: tuple[str, ...] | None = None

    @property
    def subject(self) -> str:
        return "facts" if self.resources is None else ", ".join(self.resources)


class Apply(PluginAction, frozen=True, tag="apply"):
    """The catalog of a runbook's apply block. It doesn't become the node's own. The result has a `report`."""

    catalog: dict[str, Any]
    sources: dict[str, dict[str, str | None] | None] = {}
    noop: bool = False

    @property
    def subject(self) -> str:
        return "catalog"

    def files(self) -> Iterable[ActionFile]:
        return [*self.plugins, *(ActionFile(digest, digest) for digest in content_digests(self.sources))]


Action = Command | Script | Task | Upload | Download | Ping | Inspect | Apply
_DECODER: Final = msgspec.json.Decoder(Action)


def encode_action(action: Action) -> bytes:
    try:
        content = msgspec.json.encode(action)
    except (UnicodeError, RecursionError):
        raise Refused(f"The {action.kind} holds something that is not UTF-8 text, or is nested too deeply") from None
    if len(content) > ACTION_LIMIT:
        raise Refused(f"The {action.kind} has {len(content):,} bytes, past the limit of {ACTION_LIMIT:,}")
    return content


def decode_action(content: bytes) -> Action:
    try:
        action: Action = _DECODER.decode(content)
    except msgspec.DecodeError:
        raise Refused("The action is from a newer muster") from None
    return action


class Result(Struct, frozen=True):
    """What came of an action on one node. `value` is as Bolt has it, so an `_error` in it means failure."""

    value: dict[str, Any]

    @classmethod
    def failure(cls, kind: str, message: str, **details: Any) -> Self:
        return cls({"_error": {"kind": str(kind), "msg": message, "details": details}})

    @property
    def ok(self) -> bool:
        return "_error" not in self.value

    def redacted(self) -> dict[str, Any]:
        """The value as people may see it."""
        return self.value | {"_sensitive": REDACTED} if "_sensitive" in self.value else self.value


def result_sections(kind: str, value: dict[str, Any]) -> list[tuple[str, str]]:
    """A result's value as people read it: texts named `stdout`, `stderr`, `value` and `error`, where it has them."""
    rest = dict(value)
    error = rest.pop("_error", None)
    if kind in ("command", "script"):
        sections = {"stdout": rest.get("stdout"), "stderr": rest.get("stderr")}
    else:
        text = rest.pop("_output") if isinstance(rest.get("_output"), str) else None
        sections = {"stdout": text, "value": rest and msgspec.json.format(msgspec.json.encode(rest)).decode()}
    sections["error"] = error.get("msg") if isinstance(error, dict) else error
    return [(name, str(text)) for name, text in sections.items() if text]
