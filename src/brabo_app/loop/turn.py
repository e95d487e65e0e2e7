"""The loop. What happens next is always read from the transcript, so a resumed turn takes the same path."""

import traceback

from attrs import evolve

from brabo_app.loop.calls import CallRunner, describe
from brabo_app.loop.interrupts import Paused, Stopped
from brabo_app.loop.spec import Decide, Thread, TurnSpec, record
from brabo_app.loop.steps import Stepper
from brabo_core.errors import Code, Origin, Refusal
from brabo_core.ports.llm import MAX_DIAGNOSIS_CHARACTERS, MAX_MESSAGE_CHARACTERS, ProviderError
from brabo_core.ports.store import StoreError
from brabo_core.text import shorten
from brabo_core.turn.endings import conclude, end
from brabo_core.turn.events import Ending, Failure, TurnEnded, TurnPaused
from brabo_core.turn.results import abandoned
from brabo_core.turn.retries import failure_of
from brabo_core.turn.transcript import Turn


async def run_turn(thread: Thread, spec: TurnSpec, opening: Decide) -> Turn:
    """Write `opening`, then run the turn until it has ended or waits for a person. Either is in the log."""
    await thread.write(opening)
    turn, calls, model = thread.transcript.turn, CallRunner(thread, spec), spec.models[0]
    assert turn

    async def close(ending: Ending, failure: Failure | None = None) -> None:
        if not (turn.ended or turn.paused):
            await record(thread, *abandoned(turn, calls.started), end(turn, spec.rules, ending, failure))

    with spec.spans.turn(spec.agent, thread.session, model.provider.name, model.id) as span:
        try:
            await _loop(thread, spec, turn, calls)
        except Paused as pause:
            await record(thread, TurnPaused(action=pause.action))
        except StoreError:
            raise
        except Exception as error:
            await close(Ending.FAILED, _failure(error, spec))
        except BaseException:
            await close(Ending.INTERRUPTED)
            raise
        finally:
            if outcome := turn.ended or turn.paused:
                span.record(outcome)
    return turn


async def _loop(thread: Thread, spec: TurnSpec, turn: Turn, calls: CallRunner) -> None:
    stepper = Stepper(thread, spec)
    while not (turn.ended or turn.paused):
        if turn.unanswered:
            await calls.answer_next(turn)
        elif (conclusion := conclude(turn, spec.rules)) is None:
            await stepper.step(turn)
        elif isinstance(conclusion, TurnEnded) and conclusion.ending is Ending.CAPPED:
            await record(thread, evolve(conclusion, missing=tuple(spec.missing())))
        else:
            await record(thread, conclusion)


def _failure(error: Exception, spec: TurnSpec) -> Failure:
    if isinstance(error, Stopped):
        return error.failure
    if isinstance(error, ProviderError):
        return failure_of(error, spec.rules.language)
    if isinstance(error, Refusal) and error.code == Code.UNSUPPORTED_ATTACHMENT:
        return Failure(error.origin, Code.UNSUPPORTED_ATTACHMENT, error.message)
    message = shorten(describe(error), MAX_MESSAGE_CHARACTERS)
    trace = "".join(traceback.format_exception(error))[-MAX_DIAGNOSIS_CHARACTERS:]
    return Failure(getattr(error, "origin", Origin.CODE), Code.INTERNAL, message, trace)
