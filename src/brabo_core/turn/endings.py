"""How a turn begins, and whether it goes on."""

from brabo_core.errors import Code, Origin, Refusal
from brabo_core.events import Event
from brabo_core.text import shorten
from brabo_core.turn.events import Ending, Failure, PrefixReset, Reminded, TurnEnded, TurnResumed, TurnStarted
from brabo_core.turn.language import cut_line, recorded_line
from brabo_core.turn.messages import AssistantMessage, Attachment
from brabo_core.turn.results import abandoned, well_formed
from brabo_core.turn.sources import MAX_SOURCES
from brabo_core.turn.transcript import Transcript, Turn
from brabo_core.values import frozen

GO_ON = "Continue from where you stopped."


@frozen
class TurnRules:
    max_steps: int
    must_finish_with: tuple[str, ...] = ()
    """When given, plain text does not end the turn: one of these tools must."""
    reminders: int = 1
    finish_attempts: int | None = None
    """How often those tools may be refused."""
    language: str | None = None


def begin(
    transcript: Transcript,
    text: str | None = None,
    attachments: tuple[Attachment, ...] = (),
    *,
    pinned: bool = False,
    overrule: bool = False,
) -> list[Event]:
    """Open a turn on what waits in the mailbox and `text`; with neither, on where the last turn stopped.

    With `overrule`, a turn that waits for an approval is ended too, and its call is not run.
    """
    events: list[Event] = []
    if turn := transcript.open_turn:
        if turn.paused and not overrule:
            raise Refusal("awaiting_approval", "The turn waits for an approval: decide it and resume first.")
        events += [*abandoned(turn), TurnEnded(Ending.INTERRUPTED)]
    delivered, prompt, queued = transcript.mailbox.deliver(*([text] if text else []))
    last = transcript.messages[-1] if transcript.messages else None
    if not prompt and isinstance(last, AssistantMessage) and not last.calls:
        prompt = GO_ON
    return [*events, *delivered, TurnStarted(well_formed(prompt), queued + attachments, pinned)]


def carry_on(turn: Turn) -> list[Event]:
    """Pick up an open turn: after a decision, or after a crash, whose calls are never run again."""
    return [*(() if turn.paused else abandoned(turn)), TurnResumed(), PrefixReset("resume")]


def resumption(transcript: Transcript) -> list[Event]:
    """What goes on with a conversation; nothing if it has been answered or still waits for a decision."""
    if turn := transcript.open_turn:
        return carry_on(turn) if turn.is_decided or not turn.paused else []
    ended = transcript.turn and transcript.turn.ended
    complete = not ended or ended.ending in (Ending.ANSWERED, Ending.FINISHED)
    return [] if complete and not transcript.mailbox.waiting else begin(transcript)


def conclude(turn: Turn, rules: TurnRules) -> TurnEnded | Reminded | None:
    """With every call answered: the turn's end, a reminder, or None for another step."""
    if turn.finished_by:
        return end(turn, rules, Ending.FINISHED)
    if rules.finish_attempts and any(
        turn.failed_by_tool.get(tool, 0) >= rules.finish_attempts for tool in rules.must_finish_with
    ):
        message = f"The model's output was invalid {rules.finish_attempts} times."
        return _model_failed(turn, rules, Code.INVALID_OUTPUT, message)
    if turn.repeated:
        message = f"The model repeated the same failing call to {shorten(turn.repeated, 64)} three times."
        return _model_failed(turn, rules, Code.REPEATED_FAILURE, message)
    if turn.reply and not turn.reply.calls and (conclusion := _after_no_call(turn, rules)):
        return conclusion
    if turn.steps >= rules.max_steps:
        message = f"The turn reached its limit of {rules.max_steps} steps; it can be continued."
        return end(turn, rules, Ending.CAPPED, Failure(Origin.MODEL, Code.STEP_LIMIT, message))
    return None


def _after_no_call(turn: Turn, rules: TurnRules) -> TurnEnded | Reminded | None:
    assert turn.reply
    wrote_text, tools = bool(turn.reply.text.strip()), " or ".join(rules.must_finish_with)
    if not turn.reply.truncated and not wrote_text:
        return _model_failed(turn, rules, Code.EMPTY_REPLY, "The model returned no reply.")
    if not tools:
        return end(turn, rules, Ending.CUT if turn.reply.truncated else Ending.ANSWERED)
    if turn.reply.truncated and wrote_text:
        message = f"The output limit cut the reply in the middle of its text, before {tools}."
        return _model_failed(turn, rules, Code.CUT_IN_TEXT, message)
    if turn.reply.truncated:
        message = "The reply was only reasoning, and the output limit cut it twice."
        return _model_failed(turn, rules, Code.CUT_WHILE_REASONING, message) if turn.silent_cuts > 1 else None
    if turn.reminders < rules.reminders:
        return Reminded(f"Text does not end this turn. Go on with your tools, and end by calling {tools}.")
    code = Code.INVALID_OUTPUT if rules.finish_attempts else Code.UNFINISHED
    return _model_failed(turn, rules, code, f"The model stopped without calling {tools}.")


def end(turn: Turn, rules: TurnRules, ending: Ending, failure: Failure | None = None) -> TurnEnded:
    lines = (
        cut_line(rules.language) if ending is Ending.CUT else "",
        recorded_line(turn.recorded, turn.refused, rules.language),
    )
    read = (tuple(turn.sources)[:MAX_SOURCES], len(turn.sources), tuple(sorted(turn.cited)))
    return TurnEnded(ending, "\n".join(filter(None, lines)), failure, (), *read)


def _model_failed(turn: Turn, rules: TurnRules, code: Code, message: str) -> TurnEnded:
    return end(turn, rules, Ending.FAILED, Failure(Origin.MODEL, code, message))
