"""What a developer's report must rest on, and what of it may enter history."""

import re

from brabo_core.delivery.tasks import Task
from brabo_core.errors import Refusal
from brabo_core.turn.messages import ToolResult
from brabo_core.turn.transcript import Transcript

_SENTENCES = re.compile(r"(?<=[.!;] )|(?<=\n)")
_CLAIMS_GREEN = re.compile(
    r"(?i)\b(?:tests?|testes?|suite|suíte)\b.{0,40}\b(?:pass(?:es|ed|ing|a|am|aram|ando)?|green|verdes?)"
    r"(?= ?(?:[.,;!()]|$)| (?:and|with|in|now|locally|again|e|com|agora)\b)"
)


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
    """Without any sentence that says the tests pass: in history that would read as a fact."""
    kept = "".join(each for each in _SENTENCES.split(summary) if not _CLAIMS_GREEN.search(each))
    return f"{task.title} ({task.id})\n\n{kept}".strip()
