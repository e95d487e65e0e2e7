"""The loop under any behaviour of the model, with pauses, crashes, cancellations and compactions."""

import asyncio
from contextlib import suppress
from itertools import pairwise

import attrs
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.agent import assert_paired, events

from brabo_adapters.stores.memory import MemoryStore
from brabo_app import Agent, Code, Context, Ending, Refusal, Tool, TurnFailed, record_plan
from brabo_app.log import checkpoints
from brabo_app.log.codec import decode, encode
from brabo_app.testing import Say, ScriptedModel
from brabo_core.events import Stamp
from brabo_core.ports.llm import ProviderError
from brabo_core.ports.store import StoreError
from brabo_core.turn import events as e
from brabo_core.turn.messages import ToolCall
from brabo_core.turn.transcript import Transcript

seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))

NAMES = [
    "write",
    "write",
    "read",
    "read",
    "pay",
    "pay",
    "broken",
    "big",
    "big",
    "absent",
    "record_plan",
    "final_answer",
]
ARGUMENTS = ["{}"] * 5 + ["", '{"value": 1}', "{", '{"goal": "g", "steps": [{"text": "s"}]}']
calls = st.builds(ToolCall, st.sampled_from(["", "0", "1", "call00002"]), *map(st.sampled_from, (NAMES, ARGUMENTS)))
says = st.builds(
    lambda text, calls, cut: Say(text, *calls, truncated=cut),
    st.sampled_from(["", " ", "words", "long " * 200]),
    st.lists(calls, max_size=4),
    st.sampled_from([False] * 5 + [True]),
)
errors = st.sampled_from([Code.UPSTREAM, Code.AUTH, Code.CONTEXT_LENGTH]).map(lambda code: ProviderError(code, "no"))
acts = st.tuples(
    st.sampled_from(["run", "resume", "approve", "approve", "deny", "queue"]),
    st.sampled_from(["none", "none", "crash", "cancel"]),
    st.integers(0, 8),
)


class FailingStore(MemoryStore):
    """After `writes` more, the process is as good as dead, or its task is cancelled."""

    fault, writes = "none", 0

    async def append(self, stream, records, *, expected):
        self.writes -= 1
        if self.fault == "crash" and self.writes < 0:
            raise StoreError("store_unavailable", "dead")
        await super().append(stream, records, expected=expected)
        if self.fault == "cancel" and self.writes == -1:
            asyncio.current_task().cancel()


async def drive(lines, plan, output):
    store, effects, heads, remaining = FailingStore(), [], [], iter(lines)

    async def script(_):
        heads.append(await store.head("agent/s"))
        return next(remaining, "done")

    async def write(context: Context):
        effects.append(context.call_id)

    async def read():
        return "data"

    async def broken():
        raise ValueError

    async def big():
        return "x" * 1500

    async def act(action):
        if action == "queue":
            await agent.queue("s", "by the way")
        elif action != "resume" and (pending := await agent.pending("s")):
            await (agent.deny if action == "deny" else agent.approve)(pending)
        await (agent.run("go", session="s") if action == "run" else agent.resume("s"))

    model = ScriptedModel(script, context_window=1000)
    tools = [write, Tool.of(write, name="pay", needs_approval=True), Tool.of(read, read_only=True), broken, big]
    options = {"store": store, "max_steps": 6, "retry_delays": [0], "language": "en", "output": output}
    agent = Agent(model, fallback=model, tools=[*tools, record_plan], **options)
    for action, store.fault, store.writes in [("run", "none", 0), *plan]:
        with suppress(TurnFailed, Refusal, StoreError, asyncio.CancelledError):
            await asyncio.create_task(act(action))
    store.fault = "none"
    while not isinstance((await events(agent, "s"))[-1], e.TurnEnded):
        with suppress(TurnFailed):
            await act("deny")
    return await events(agent, "s"), list(zip(heads, model.requests, strict=True)), effects, await agent.history("s")


@settings(seeded, max_examples=150)
@given(
    st.lists(st.one_of(says, says, says, says, says, errors) | says, min_size=8, max_size=25),
    st.lists(acts, min_size=3, max_size=10),
    st.sampled_from([None, None, int]),
)
def test_whatever_the_model_does(lines, plan, output):
    log, requests, effects, history = asyncio.run(drive(lines, plan, output))

    def only(kind):
        return [event for event in log if isinstance(event, kind)]

    asked = {call.id: (call, reply) for reply in only(e.Replied) for call in reply.calls}
    assert sum(len(reply.calls) for reply in only(e.Replied)) == len(asked)
    assert sorted(result.call for result in only(e.ToolAnswered)) == sorted(asked)

    approved = {decision.call for decision in only(e.CallDecided) if decision.approved}
    outcomes = {result.call: result.outcome for result in only(e.ToolAnswered)}
    assert len(effects) == len(set(effects))
    for id in effects:
        call, reply = asked[id]
        assert not reply.truncated
        assert call.name != "pay" or id in approved
        assert outcomes[id] in (e.Outcome.DONE, e.Outcome.UNKNOWN)

    bounds = only(e.TurnStarted | e.TurnEnded)
    assert [type(event) for event in bounds] == [e.TurnStarted, e.TurnEnded] * (len(bounds) // 2)
    for ended in only(e.TurnEnded):
        assert bool(ended.failure) == (ended.ending in (Ending.FAILED, Ending.CAPPED))
        assert not ended.failure or ended.failure.code is not Code.INTERNAL, ended.failure.detail

    steps = [(head, request) for head, request in requests if request.setup.tools]
    for _, request in steps:
        assert_paired(request.messages)
    for (start, before), (end, after) in pairwise(steps):
        if not any(isinstance(event, e.TurnStarted | e.PrefixReset) for event in log[start:end]):
            assert (after.setup, after.messages[: len(before.messages)]) == (before.setup, before.messages)

    # A checkpoint taken at any event leads to the same state as the whole log.
    whole, restored = Transcript(), Transcript()
    for event in log:
        whole.apply(event, Stamp("s"))
        restored.apply(event, Stamp("s"))
        restored, _ = checkpoints.restore(checkpoints.save(restored, 0), Transcript)
        assert restored == whole
    assert whole.messages == history


awkward = st.text(st.characters() | st.sampled_from('\x00\ud800\udfff"\\'), max_size=8)


def any_of(hint):
    if attrs.has(hint):
        return st.builds(hint, **{field.name: any_of(field.type) for field in attrs.fields(hint)})
    arguments = getattr(hint, "__args__", ())
    if getattr(hint, "__origin__", None) is tuple:
        return st.lists(any_of(arguments[0]), max_size=2).map(tuple)
    if type(None) in arguments:
        return st.none() | any_of(arguments[0])
    return awkward if hint is str else st.from_type(hint)


@settings(seeded, max_examples=300)
@given(st.one_of(*map(any_of, e.TURN_EVENTS)))
def test_an_event_comes_back_as_it_was_written(event):
    assert decode(encode(event), type(event)) == event


def test_a_checkpoint_can_run_no_code(tmp_path):
    class Planted:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    assert checkpoints.restore(checkpoints.save(Planted(), 0), Transcript) is None
    assert not (tmp_path / "ran").exists()
