"""What the model is told of a call: every call gets exactly one result."""

import itertools
from collections.abc import Collection, Sequence

from attrs import evolve

from brabo_core.errors import Origin
from brabo_core.ports.llm import Reply
from brabo_core.text import keep_head_and_tail
from brabo_core.turn.events import Outcome, Replied, ToolAnswered
from brabo_core.turn.failures import CORRECTION, Repetition
from brabo_core.turn.messages import ToolCall
from brabo_core.turn.sources import MAX_SOURCES, Source
from brabo_core.turn.transcript import Transcript, Turn

MAX_RESULT_CHARACTERS = 131_072


def well_formed(text: str) -> str:
    """Vendors refuse a lone surrogate, so one in the history would fail every later request."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def answer(
    call: ToolCall,
    outcome: Outcome,
    text: str,
    origin: Origin | None = None,
    records: str = "",
    sources: tuple[Source, ...] = (),
) -> ToolAnswered:
    text = well_formed(keep_head_and_tail(text, MAX_RESULT_CHARACTERS))
    return ToolAnswered(call.id, call.name, outcome, text, origin, records, sources)


def corrected(result: ToolAnswered, turn: Turn) -> ToolAnswered:
    """The result, with the correction if it is the second equal failure."""
    if result.outcome in (Outcome.FAILED, Outcome.EXITED):
        call = next(call for call in turn.unanswered if call.id == result.call)
        exited = result.outcome is Outcome.EXITED
        if turn.failures.foresee(call.name, call.arguments, exited=exited) is Repetition.CORRECT:
            return evolve(result, text=f"{result.text}\n\n{CORRECTION}")
    return result


def not_run(calls: Sequence[ToolCall], why: str) -> list[ToolAnswered]:
    return [answer(call, Outcome.NOT_RUN, f"Not run: {why}") for call in calls]


def cut_off(turn: Turn) -> list[ToolAnswered]:
    """No call of a cut reply runs. Only the last counts as a failure, so that a cut batch is not a repeat."""
    *whole, cut = turn.unanswered
    why = "your reply was cut by the output limit. Send its calls again, fewer at a time or in smaller parts."
    return [
        *not_run(whole, why),
        corrected(answer(cut, Outcome.FAILED, f"Not run: {why}", Origin.MODEL), turn),
    ]


def behind_approval(waiting: ToolCall, siblings: Sequence[ToolCall]) -> list[ToolAnswered]:
    return not_run(siblings, f"the turn stopped for the approval of {waiting.name}. Repeat it if still needed.")


def abandoned(turn: Turn, started: Collection[str] | None = None) -> list[ToolAnswered]:
    """Results for the calls that a stop or a crash left open.

    Calls run in order, so after a crash (`started` is None) only the first can have had an effect.
    """
    if started is None:
        started = [call.id for call in turn.unanswered[:1] if not turn.paused]
    unknown = (
        "The outcome is unknown: the run was interrupted during this call, which may or may not have had its "
        "effect. Check the current state before you repeat it."
    )
    return [
        answer(call, Outcome.UNKNOWN, unknown, Origin.INFRA)
        if call.id in started
        else answer(call, Outcome.NOT_RUN, "Not run: the run was interrupted first. Repeat it if still needed.")
        for call in turn.unanswered
    ]


def replied(reply: Reply, transcript: Transcript) -> Replied:
    """The reply as the log keeps it: no call with half its arguments, and each with an id new to the conversation.

    Some servers number the calls of every reply from 0, and an approval or a result is bound to an id.
    """
    calls, taken = reply.calls, transcript.call_ids
    if len({call.id for call in calls if call.id and call.id not in taken}) < len(calls):
        unused = (id for n in itertools.count(len(taken)) if (id := f"call{n:05}") not in taken)
        calls = tuple(evolve(call, id=next(unused)) for call in calls)
    if reply.truncated and calls:
        calls = (*calls[:-1], evolve(calls[-1], arguments="{}"))
    return Replied(reply.text, calls, reply.truncated, reply.reasoning, citable(transcript))


def citable(transcript: Transcript) -> int:
    return min(len(transcript.turn.sources), MAX_SOURCES) if transcript.turn else 0
