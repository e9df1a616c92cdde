"""A compile's secrets, with an account of each one that was noted and of each text that was searched for them."""

from collections.abc import Callable
from typing import Any

from muster_language.code.secrets import SHORTEST_MADE, CompileSecrets
from muster_language.code.value_texts import as_json, in_json
from muster_language.values import Value


class WatchedSecrets(CompileSecrets):
    """Whether a text is secret depends on all that was noted before, so a step depends on the texts that it tests."""

    def __init__(self) -> None:
        super().__init__()
        self.on_note: Callable[[str, tuple[Any, ...]], None] | None = None
        self.on_search: Callable[[bytes | None], None] | None = None
        """Is given the text as JSON, or None for a search that any secret may affect."""

    def repeat(self, method: str, arguments: tuple[Any, ...]) -> None:
        """Does what `on_note` was told of, without telling it."""
        on_note, self.on_note = self.on_note, None
        if method == "add":
            self.add(arguments[0], by_line=arguments[1])
        else:
            getattr(self, method)(*arguments)
        self.on_note = on_note

    def add(self, text: str, *, by_line: bool = True) -> None:
        if self.on_note:
            self.on_note("add", (text, by_line))
        super().add(text, by_line=by_line)

    def note(self, text: str, shortest: int = SHORTEST_MADE) -> None:
        if self.on_note and text.strip():
            self.on_note("note", (text, shortest))
        super().note(text, shortest)

    def note_public_side(self, text: str, public: str) -> None:
        if self.on_note:
            self.on_note("note_public_side", (text, public))
        super().note_public_side(text, public)

    def holds(self, text: str) -> bool:
        if self.on_search:
            self.on_search(in_json(text))
        return super().holds(text)

    def found_in(self, text: str) -> list[str]:
        if self.on_search:
            self.on_search(in_json(text))
        return super().found_in(text)

    def may_be_in(self, value: Value) -> bool:
        if self.on_search:
            try:
                self.on_search(as_json(value))
            except TypeError:
                return True
        return super().may_be_in(value)

    def within(self, text: str) -> bool:
        if self.on_search:
            self.on_search(None)
        return super().within(text)

    def blank(self, text: str) -> str:
        if self.on_search:
            self.on_search(None)
        return super().blank(text)
