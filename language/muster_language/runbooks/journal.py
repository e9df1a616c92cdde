"""A runbook's side of its journal: the one way by which it learns anything that could differ on a replay."""

from collections.abc import Callable, Mapping
from typing import Any, Final

import msgspec

from muster_language.code.secrets import CompileSecrets
from muster_language.code.value_texts import text_parts
from muster_language.errors import PuppetError
from muster_language.runbooks.errors import RunbookError
from muster_language.types.rich_data import from_rich_data, to_rich_data
from muster_language.values import MISSING, Sensitive, Value, identity
from muster_model.catalog import CollectedResource
from muster_model.report import printable
from muster_model.runbooks import Answer, FindNodes, KnownNode, Message, Query, Question, ReadFacts, Remember, Request

MESSAGE_LIMIT: Final = 1000
"""Between two requests."""
MESSAGE_LENGTH: Final = 64_000

Ask = Callable[[Question], Answer]
"""Gives no answer that is pending, and does not return if the runbook has been stopped."""


class Journal:
    """Numbers a runbook's requests, and sends its messages along with them."""

    def __init__(self, ask: Ask, remembered: Mapping[int, Remember], secrets: CompileSecrets) -> None:
        self._ask = ask
        self._remembered = remembered
        self._secrets = secrets
        self._messages: list[Message] = []
        self._calls = 0
        self.position = 0
        """That of the next request."""

    def say(self, level: str, text: str) -> None:
        if len(self._messages) < MESSAGE_LIMIT:
            self._messages.append(Message(level, self.shown(text)[:MESSAGE_LENGTH]))
        else:
            self._messages[-1] = Message("warning", f"More than {MESSAGE_LIMIT:,} messages in a row are left out")

    def shown(self, text: str) -> str:
        return printable(self._secrets.blank(text))

    def ask(self, request: Request) -> Any:
        answer = self._ask(Question(self.position, request, self._messages))
        self._advance()
        if answer.refusal is not None:
            raise RunbookError(answer.refusal, "muster/refused")
        return answer.value

    def _advance(self) -> None:
        self.position += 1
        self._calls = 0
        self._messages = []

    def find_nodes(self, target: str) -> list[str]:
        return list(self.ask(FindNodes(target)))

    def known_nodes(self, names: list[str]) -> dict[str, KnownNode]:
        return msgspec.convert(self.ask(ReadFacts(names)), dict[str, KnownNode])

    def exported(self, type_name: str) -> list[CollectedResource]:
        return list(self.ask(Query(type_name, exported=True)))

    def query(self, query: str) -> list[Any]:
        return list(self.ask(Query(query)))

    def begin_call(self, function: str) -> tuple[int, Value]:
        """Numbers a call that may read the world. If the journal has what it gave, that comes too, or else MISSING."""
        self._calls += 1
        call, kept = self._calls, self._remembered.get(self.position)
        if kept is None or (kept.call, kept.function) != (call, function):
            return call, MISSING
        self._advance()
        value = from_rich_data(kept.value)
        if kept.is_secret:
            self._secrets.note_sensitive(Sensitive(value))
        return call, value

    def remember(self, call: int, function: str, value: Value) -> None:
        """A value that rich data can't hold is left out, and the call is then made again on a replay."""
        try:
            data = msgspec.json.decode(msgspec.json.encode(to_rich_data(value)))
            is_faithful = identity(from_rich_data(data)) == identity(value)
        except (PuppetError, UnicodeError, OverflowError):
            return
        if is_faithful:
            self.ask(Remember(call, function, data, bool(self.secrets_in(value))))

    def secrets_in(self, value: Value) -> list[str]:
        """Those that are in it as plain text."""
        texts = (part for part in text_parts(value) if isinstance(part, str)) if self._secrets.known else ()
        return sorted({secret for text in texts for secret in self._secrets.found_in(text)})
