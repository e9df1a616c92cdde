"""Has conversations with Ruby a second time, before other nodes may rely on them.

Ruby says when a call has kept something, but no search for state is complete. So the conversations of a compile that
are worth keeping are repeated in a new fork, last first, from their transcripts. Each then runs with none of the calls
that came before it in its compile. If it says just the same, it owed nothing to them, wherever they kept their state.
"""

from __future__ import annotations

from enum import Enum, auto
from typing import TYPE_CHECKING, Final

from muster_language.ruby.call import NOTE_LINES
from muster_language.ruby.fork import OUTCOMES, Fork
from muster_language.ruby.memo import Transcript
from muster_language.ruby.process import Ended, RubyProcess
from muster_language.ruby.sources import unrecorded

if TYPE_CHECKING:
    from muster_language.compiler import Environment

_NO_ANSWER: Final = b'["!",0,"jump",""]\n'


class _Verdict(Enum):
    SAME = auto()
    UNSURE = auto()
    """It failed or was not pure, as when its file logs as it loads, or it needs what an earlier call requires."""
    DIFFERENT = auto()


def confirmed(environment: Environment, process: RubyProcess, transcripts: list[Transcript]) -> list[Transcript] | None:
    """Those that came out the same, or None if one showed that Ruby keeps state which we can't see."""
    fork = Fork(environment, unrecorded(environment), process)
    same = []
    try:
        for transcript in reversed(transcripts):
            verdict = _repeat(fork, transcript)
            if verdict is _Verdict.DIFFERENT:
                return None
            if verdict is _Verdict.SAME:
                same.append(transcript)
    except Ended:
        process.close()
        return []
    except BaseException:
        process.close()
        raise
    finally:
        fork.end()
    return same


def _repeat(fork: Fork, transcript: Transcript) -> _Verdict:
    request = fork.send(transcript.request, transcript.scope_number, transcript.template)
    script, has_strayed = transcript.exchanges[::-1], False
    while not (said := fork.receive(request)).startswith(OUTCOMES):
        has_strayed = has_strayed or not script or said != script[-1][0]
        if not has_strayed:
            fork.reply(said, script.pop()[1])
        elif not said.startswith(NOTE_LINES):
            fork.reply(said, _NO_ANSWER)
    account = fork.account(request)
    if account.purity != "pure" or account.stateful_files or request.consults or request.varies:
        return _Verdict.UNSURE
    return _Verdict.DIFFERENT if has_strayed or script or said != transcript.outcome else _Verdict.SAME
