"""What a turn had done when it was interrupted, read from its transcript."""

from collections.abc import Collection, Sequence

from brabo_core.text import shorten
from brabo_core.turn.messages import AssistantMessage, ToolCall, ToolResult
from brabo_core.turn.transcript import Transcript
from brabo_core.values import frozen

MAX_RESUME_CHARACTERS = 2000
_LINE_CHARACTERS = 110
_PLAN_CHARACTERS = 700


@frozen
class Diary:
    plan: str
    confirmed: tuple[str, ...]
    """The calls that had their effect, oldest first."""
    unknown: tuple[str, ...]
    pending: tuple[str, ...]
    """The actions that wait for the person."""

    def resume_message(self) -> str:
        """What must be checked comes first, so that the limit only ever drops the oldest confirmed effects."""
        parts = [
            "The system was restarted in the middle of this turn. Go on from where you stopped.",
            _section("No outcome was recorded for this; check the real state before you repeat it:", self.unknown),
            _section("These wait for the person; do not propose them again:", self.pending[:5]),
            self.plan and f"Your plan:\n{shorten(self.plan, _PLAN_CHARACTERS)}",
            _section(
                f"Done already, latest first; do not repeat ({len(self.confirmed)} in all):", self.confirmed[::-1]
            ),
        ]
        return shorten("\n".join(filter(None, parts)), MAX_RESUME_CHARACTERS)


def diary_of(transcript: Transcript, read_only: Collection[str], pending: Sequence[str]) -> Diary:
    """Of the open turn, before its unanswered calls are closed."""
    assert transcript.turn
    messages = [*transcript.messages[transcript.prompt_at :], *transcript.turn.results.values()]
    done = {each.call for each in messages if isinstance(each, ToolResult) and each.ok}
    calls = [call for each in messages if isinstance(each, AssistantMessage) for call in each.calls]
    return Diary(
        transcript.plan.render() if transcript.plan else "",
        tuple(_line(call) for call in calls if call.id in done and call.name not in read_only),
        tuple(_line(call) for call in transcript.turn.unanswered[:1] if call.name not in read_only),
        tuple(shorten(each, _LINE_CHARACTERS) for each in pending),
    )


def _line(call: ToolCall) -> str:
    return shorten(f"{call.name} {' '.join(call.arguments[: 2 * _LINE_CHARACTERS].split())}", _LINE_CHARACTERS)


def _section(title: str, lines: Sequence[str]) -> str:
    return "\n".join([title, *(f"- {line}" for line in lines)]) if lines else ""
