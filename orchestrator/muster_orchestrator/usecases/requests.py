"""What callers send to the use cases, checked: the API's JSON bodies and the dashboard's forms."""

from typing import Annotated, Any, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.puppet_version import RELEASES
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.trust.tokens import HOLDER
from muster_proto.pki.identity import NAME

ROLE_NAME: Final = r"[a-z0-9][a-z0-9_.-]{0,63}"
Line = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00-\x1f\x7f]*$")]
Environment = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]{1,100}$")]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Tags = Annotated[tuple[Annotated[str, Field(pattern=r"^\w[\w:.-]*$", max_length=200)], ...], Field(max_length=100)]
Seconds = Annotated[float, Field(ge=0, le=30 * 86_400)]
Count = Annotated[int, Field(ge=0, le=10**7)]
Target = Annotated[str, Field(min_length=1, description="Names, globs or a query")]


class Body(BaseModel):
    """A request, in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid")


class Pacing(Body):
    """How fast a job goes through its nodes, and when it gives up."""

    batch: str | int | None = Field(None, description="A number of nodes, or a share such as `10%`")
    canary: Count = 0
    canaries: Target | None = Field(None, description="The nodes that go first")
    pause: Seconds = Field(0, description="Between batches")
    max_failures: Count | None = Field(None, description="The job halts when more nodes than this have failed")
    timeout: Annotated[Seconds, Field(gt=0)] = Field(Options.timeout, description="For each node's run")
    wait: Annotated[Seconds, Field(ge=1)] = Field(Options.wait, description="For each node to answer")

    @field_validator("batch")
    @classmethod
    def _check_batch(cls, batch: str | int | None) -> str | None:
        if batch is None:
            return None
        number = str(batch).removesuffix("%")
        most = 100 if number != str(batch) else 10**7
        if not (number.isascii() and number.isdigit() and len(number) < 9 and 0 < int(number) <= most):
            raise ValueError("a batch is a number of nodes from 1, or a share from 1% to 100%")
        return str(batch)

    def options(self) -> Options:
        return Options(**self.model_dump(exclude={"target", "canaries"}))


class Windowed(Pacing):
    """The pace of a job that may have a time to keep within."""

    not_after: Annotated[float, Field(gt=0, le=1e11)] | None = Field(None, description="No node starts after this time")


class NewJob(Windowed):
    """A run of the nodes of a target."""

    target: Target
    noop: bool = False
    tags: Tags = ()
    skip_tags: Tags = ()
    environment: Environment | None = None


class Retry(Body):
    """Which of an ended job's nodes to run again."""

    skipped: bool = Field(False, description="Also run the nodes that the job never got to")


class Resumption(Pacing):
    """How to go on with an ended job. An option that is left out stays as it was."""

    force: bool = Field(False, description="Do without canaries and a limit of failures. A rollout goes live at once")
    canaries: None = None

    def overrides(self) -> dict[str, Any]:
        return self.model_dump(exclude={"force", "canaries"}, exclude_unset=True)


class Targeted(Body):
    """Some nodes."""

    target: Target


class Question(Body):
    """A query of what the fleet has stored."""

    query: Annotated[str, Field(min_length=1)]


class Freeze(Targeted):
    """A freeze of some nodes."""

    reason: Annotated[Line, Field(min_length=1)]


class Digests(Body):
    """The SHA-256 digests of some files."""

    digests: Annotated[list[Digest], Field(max_length=50_000)]


class Code(Body):
    """An uploaded snapshot, and the environment that it is for."""

    version: Digest
    environment: Environment = DEFAULT_ENVIRONMENT
    source: Line = ""
    puppet: Annotated[int, Field(ge=min(RELEASES), le=max(RELEASES))] | None = Field(
        None, description="The version of Puppet that the code is for. Without it, the environment keeps its own"
    )


class NewDeploy(Code):
    """A deploy of a snapshot."""

    run: Pacing | None = Field(None, description="Run the nodes that the change touches")
    check: bool = Field(False, description="Refuse code that would fail to compile for any node")


class NewPlan(Code):
    """A plan of what a snapshot would change on the nodes of a target."""

    target: Target = "*"


class GroupEdit(Body):
    """A change to the node groups."""

    groups: dict[str, dict[str, Any] | None] = Field(description="Each group in full, by its name. Null removes one")
    replace: bool = Field(False, description="Also remove every group that is not named")
    based_on: Digest | None = Field(None, description="Refuse the change unless this version is still live")
    source: Line = ""


class NewGroupDeploy(GroupEdit):
    """A deploy of changed node groups."""

    run: Pacing | None = Field(None, description="Run the nodes that the change touches")
    check: bool = Field(False, description="Refuse a change after which a node would fail to compile")


class NewGroupPlan(GroupEdit):
    """A plan of what a change to the node groups would do to the nodes of a target."""

    target: Target = "*"


class Rollback(Body):
    """A return to earlier code, by default that of the deploy before."""

    to: Annotated[int, Field(ge=1, le=2**53)] | None = Field(None, description="The id of a deploy")
    run: bool | Pacing = Field(False, description="Run the nodes that this touches")


class Approval(Body):
    """What a verdict on a certificate request depends on."""

    fingerprint: Line | None = Field(None, description="Approve only if the request's key has this SHA-256")
    if_pending: bool = Field(False, description="Do not overrule an earlier rejection")


class LetterChoice(Body):
    """Some dead letters, or all."""

    ids: Annotated[list[Annotated[int, Field(ge=1, le=2**53)]], Field(max_length=10_000)] = []
    all: bool = False

    @model_validator(mode="after")
    def _check_one_way(self) -> Self:
        if bool(self.ids) == self.all:
            raise ValueError("give either ids or all")
        return self


Lifetime = Annotated[float, Field(gt=0, le=3650 * 86_400)]


class NewPin(Targeted):
    """A pin of some nodes to an environment."""

    environment: Environment
    seconds: Lifetime | None = Field(None, description="How long it lasts. Without it, until it is ended")
    reason: Line = ""


class NewToken(Body):
    """An API token."""

    name: Annotated[str, Field(pattern=f"^{HOLDER}$")]
    role: Annotated[str, Field(pattern=f"^{ROLE_NAME}(,{ROLE_NAME}){{0,49}}$")] = Field(
        "viewer", description="`viewer`, `operator`, `admin` or a defined role. Several have commas between"
    )
    seconds: Lifetime | None = None
    may_act: bool = Field(False, description="The right to run actions. Only someone who has it can give it")

    @model_validator(mode="after")
    def _check_role(self) -> Self:
        if self.may_act and self.role == "viewer":
            raise ValueError("the right to run actions needs the operator or the admin role")
        return self


def _names(pattern: str) -> Any:
    return Field(pattern=f"^{pattern}$", max_length=200)


_Code = Annotated[tuple[Annotated[str, _names(r"[A-Za-z0-9_:*]+")], ...], Field(max_length=1000)]


class RoleDefinition(Body):
    """A role. With no environment, group, task, runbook, commands or scripts, it holds over the whole fleet."""

    level: Literal["viewer", "operator", "admin"]
    environments: Annotated[tuple[Annotated[str, _names(r"[A-Za-z0-9_*]+")], ...], Field(max_length=1000)] = ()
    groups: Annotated[tuple[Line, ...], Field(max_length=1000)] = ()
    tasks: _Code = ()
    runbooks: _Code = ()
    commands: bool = False
    scripts: bool = False
    actions: bool = Field(False, description="Every task, runbook, command and script")
    description: Line = ""

    @model_validator(mode="after")
    def _check_level(self) -> Self:
        if self.level == "viewer" and (self.tasks or self.runbooks or self.commands or self.scripts or self.actions):
            raise ValueError("the right to run actions needs the operator or the admin level")
        return self


class NewJoinToken(Body):
    """A token with which members join the fleet."""

    role: Literal["node", "worker", "gateway"] = "node"
    uses: Annotated[Count, Field(ge=1)] = 1
    seconds: Lifetime = 3600


NodeName = Annotated[str, Field(pattern=f"^{NAME.pattern}$")]


class Export(Body):
    """A resource that a node exports, as PuppetDB has it."""

    type: Annotated[str, Field(pattern=r"^[A-Z]\w*(::[A-Z]\w*)*$", max_length=200)]
    title: str
    tags: list[str]
    parameters: dict[str, Any]
    file: str | None = None
    line: int | None = None


class SavedNode(Body):
    """What PuppetDB has of one node."""

    name: NodeName
    at: float = Field(ge=0, le=1e11, description="When PuppetDB last heard from it")
    environment: Environment
    facts: dict[str, Any] | None
    extensions: dict[str, Annotated[str, Field(pattern=r"^[^\x00]*$")]]
    exports: list[Export]


class SavedNodes(Body):
    """One batch of an import from PuppetDB."""

    nodes: list[SavedNode]


class Completion(Body):
    """The end of an import from PuppetDB."""

    nodes: list[NodeName] | None = Field(description="All that PuppetDB listed, or null to waive the import")
