"""The errors that a runbook can catch."""

from typing import Self

from muster_language.errors import PuppetError
from muster_language.types.objects import make_error
from muster_language.values import Hash
from muster_language.values.objects import ObjectValue


class RunbookError(PuppetError):
    """An error with a kind. `catch_errors` takes only these, so a mistake in the code always ends the runbook."""

    def __init__(self, message: str, kind: str, details: Hash | None = None, issue_code: str | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.details = details or {}
        self.issue_code = issue_code

    @classmethod
    def invalid(cls, message: str) -> Self:
        return cls(message, "bolt/validation-error")

    @classmethod
    def unsupported(cls, function: str, reason: str) -> Self:
        return cls(f"{function}() can't be used in a runbook: {reason}", "muster/unsupported", {"function": function})

    def as_value(self) -> ObjectValue:
        return make_error(self.message, self.kind, self.issue_code, self.details)

    def as_data(self) -> Hash:
        """As a result's `_error` has it."""
        issue = {"issue_code": self.issue_code} if self.issue_code else {}
        return {"kind": self.kind, "msg": self.message, "details": self.details, **issue}
