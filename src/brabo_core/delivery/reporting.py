"""What a developer's report must rest on, and what of it may enter history."""

import re

from brabo_core.delivery.tasks import Task
from brabo_core.errors import Refusal
from brabo_core.turn.messages import ToolResult
from brabo_core.turn.transcript import Transcript

_CLAIM = r"""(?:
      (?: all\ (?:the\ )?(?:\d+\ )? | (?:the\ )?\d+\ | tod[oa]s\ os\ (?:\d+\ )? ) (?:\w+\ )? (?:tests|testes)
        \ (?:are\ |now\ |still\ )? (?:pass(?:ed|ing|am|aram)?|green)\b (?!\ (?:an?|the|their|it|them)\b)
    | (?:the\ )? (?:tests|(?:test\ )?suite)\ (?:are\ |is\ |now\ )? (?:pass(?:es|ed|ing)?|green)
        (?=\ ?(?:[.,;!(*\r\n]|\Z))
    | \d+\ passed\b
    ) (?:[^.!\r\n] | \.(?=\w)){0,200}+"""
# Only as a sentence or a last clause of its own, so that "fix it so that the test passes" stays.
_AS_A_SENTENCE = re.compile(rf"(?imx) (?: ^[-*\ ]{{0,8}} | (?<=[.!]\ ) ) {_CLAIM} [.!*]*\ ?")
_AS_A_CLAUSE = re.compile(rf"(?ix) (?: ,?\ (?:and|e) | [,;] )\  {_CLAIM}")


def check_verified(transcript: Transcript) -> None:
    """The commands of the same reply count, but the model has not seen their results, so none may be red."""
    assert transcript.turn
    earlier, unseen = (
        [each.ok for each in results if isinstance(each, ToolResult) and each.tool == "terminal"]
        for results in (transcript.messages[transcript.prompt_at :], transcript.turn.results.values())
    )
    if not all(unseen):
        raise Refusal("nothing_verified", "A command in this same reply failed. Read its result first.")
    if not any(earlier + unseen):
        raise Refusal("nothing_verified", "Run the tests with terminal first: no command has exited 0.")


def commit_message(task: Task, summary: str) -> str:
    """Without the usual ways to say that the tests pass: in history that would read as a fact."""
    kept = _AS_A_CLAUSE.sub("", _AS_A_SENTENCE.sub("", summary)).strip()
    return f"{task.title} ({task.id})\n\n{kept}".strip()
