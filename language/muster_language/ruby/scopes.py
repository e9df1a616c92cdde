"""The numbers by which Ruby knows scopes. A scope of Puppet's is one of our frames, with its variables."""

from __future__ import annotations

from typing import TYPE_CHECKING

from muster_language.errors import PuppetError

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation
    from muster_language.evaluator.scope import Frame, Scope


class Scopes:
    """The scopes that Ruby has met in one compile. The top scope's number is 0."""

    def __init__(self, run: Compilation) -> None:
        self._run = run
        self.frames: list[Frame] = [run.top.frame]
        self._numbers = {run.top.frame: 0}
        self._outermost = {run.top.frame: run.top}

    def number(self, frame: Frame) -> int:
        if frame not in self._numbers:
            self._numbers[frame] = len(self.frames)
            self.frames.append(frame)
        return self._numbers[frame]

    def keep(self, scope: Scope) -> None:
        """Nothing else holds a define's variables once it has run."""
        if scope.frame not in self._outermost:
            while scope.parent is not None and scope.parent.frame is scope.frame:
                scope = scope.parent
            self._outermost[scope.frame] = scope

    def of(self, frame: Frame) -> Scope:
        """The variables of a frame, without those of its lambdas."""
        run = self._run
        for scope in (self._outermost.get(frame), run.class_scopes.get(frame.definition.name), run.node_scope):
            if scope is not None and scope.frame is frame:
                return scope
        raise PuppetError(f"Ruby cannot reach the variables of {frame.resource.ref} from another scope")
