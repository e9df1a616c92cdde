"""What a step gives: a result for each target, and the set of them."""

from functools import cached_property
from typing import ClassVar

from muster_language.runbooks.errors import RunbookError
from muster_language.runbooks.objects import RunbookObject, as_json, checked
from muster_language.runbooks.targets import Target
from muster_language.types.objects import make_error
from muster_language.types.text import to_text
from muster_language.values import Block, Hash, Sensitive, Value, identity, truthy
from muster_model.wording import counted


class Result(RunbookObject):
    """What came of a step on one target. An `_error` in its value means that it failed."""

    FOR_RUBY: ClassVar[tuple[str, ...]] = (
        "target",
        "value",
        "error",
        "message",
        "sensitive",
        "action",
        "status",
        "ok",
        "to_data",
    )
    METHODS = frozenset(FOR_RUBY)

    def __init__(self, target: Target, value: Hash, action: str = "action", subject: str | None = None) -> None:
        self.target = target
        self.value = value
        self.action = action
        self.subject = subject
        self.ok = value.get("_error") is None
        self.status = "success" if self.ok else "failure"
        self.message = value.get("_output")
        self.sensitive = value.get("_sensitive")

    @cached_property
    def error(self) -> Value:
        if self.ok:
            return None
        error = checked(self.value["_error"], "Hash", "A result's _error")
        return make_error(to_text(error.get("msg")), error.get("kind"), error.get("issue_code"), error.get("details"))

    def index(self, keys: list[Value]) -> Value:
        return self.value.get(checked(keys, "Tuple[String[1]]", "Result[]")[0])

    def to_data(self) -> Hash:
        hidden = {"_sensitive": to_text(self.sensitive)} if type(self.sensitive) is Sensitive else {}
        about = {"target": self.target.name, "action": self.action, "object": self.subject, "status": self.status}
        return about | {"value": self.value | hidden}

    @cached_property
    def _text(self) -> str:
        return as_json(self)

    def __str__(self) -> str:
        return self._text

    def __hash__(self) -> int:
        return hash(self.target)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Result) or type(other) is not type(self):
            return False
        return self.target is other.target and identity(self.value) == identity(other.value)


class ApplyResult(Result):
    """What came of an apply block on one target."""

    FOR_RUBY = (*Result.FOR_RUBY, "report", "catalog")
    METHODS = frozenset(FOR_RUBY)

    def __init__(self, target: Target, value: Hash, catalog: Value = None) -> None:
        super().__init__(target, value | ({"_sensitive": Sensitive({"catalog": catalog})} if catalog else {}), "apply")
        self.report = value.get("report")
        self.catalog = catalog


class ResultSet(RunbookObject):
    """The results of one step, in the order of its targets."""

    TAKES = {"find": "String[1]", "filter_set": "Callable"}  # noqa: RUF012
    FOR_RUBY = ("results",)
    METHODS = frozenset(
        {*TAKES, "results", "count", "empty", "error_set", "ok_set", "first", "names", "ok", "targets", "to_data"}
    )

    def __init__(self, results: list[Result]) -> None:
        self.results = self.elements = results
        self.count = len(results)
        self.empty = not results
        self.first = results[0] if results else None
        self.ok = all(result.ok for result in results)

    def targets(self) -> list[Target]:
        return [result.target for result in self.results]

    def names(self) -> list[str]:
        return [result.target.name for result in self.results]

    def ok_set(self) -> "ResultSet":
        return ResultSet([result for result in self.results if result.ok])

    def error_set(self) -> "ResultSet":
        return ResultSet([result for result in self.results if not result.ok])

    def filter_set(self, block: Block) -> "ResultSet":
        return ResultSet([result for result in self.results if truthy(block(result))])

    def find(self, name: str) -> Result | None:
        return self._by_name.get(name)

    @cached_property
    def _by_name(self) -> dict[str, Result]:
        return {result.target.name: result for result in self.results}

    def index(self, keys: list[Value]) -> Value:
        """Unlike an array's, a second key is the last index and not a count."""
        first, *last = checked(keys, "Array[Integer, 1, 2]", "ResultSet[]")
        if not last:
            return self.results[first] if -self.count <= first < self.count else None
        return self.results[first : last[0] + 1 or None] if -self.count <= first <= self.count else None

    def to_data(self) -> list[Hash]:
        return [result.to_data() for result in self.results]

    def failure(self, function: str, subject: str | None) -> RunbookError:
        named = f"{function} '{subject}'" if subject else function
        message = f"{named} failed on {counted(self.error_set().count, 'target')}"
        return RunbookError(message, "bolt/run-failure", {"action": function, "object": subject, "result_set": self})

    @cached_property
    def _text(self) -> str:
        return as_json(self)

    def __str__(self) -> str:
        return self._text

    def __hash__(self) -> int:
        return self.count

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ResultSet) and self.results == other.results


class ContainerResult(RunbookObject):
    """Only a type that code may name, since no runbook runs a container."""
