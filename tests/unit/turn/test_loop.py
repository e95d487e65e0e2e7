"""What only the team asks of the loop."""

import pytest

from brabo_app import Attachment, Code, Ending, Origin, Tool
from brabo_app.agent.sessions import Sessions
from brabo_app.loop.interrupts import Paused, Stopped
from brabo_app.loop.spec import TurnSpec
from brabo_app.loop.turn import run_turn
from brabo_app.registry import Registry
from brabo_app.testing import Say, ScriptedModel, call
from brabo_app.tools.tool import ToolOutput
from brabo_core.ports.llm import ModelInfo
from brabo_core.turn.endings import TurnRules, begin
from brabo_core.turn.events import Failure, Outcome
from brabo_core.turn.messages import Note, UserMessage

pytestmark = pytest.mark.anyio


def look():
    return "seen"


def report():
    return ToolOutput("Reported.", Outcome.FINISHED)


async def take(replies, rules=None, tools=(), attachments=(), **spec):
    model, registry = ScriptedModel(replies), Registry()
    named = {tool.name: tool for tool in (Tool.of(look), Tool.of(report), *tools)}
    models = [registry.model(model, ModelInfo("m"))]
    spec = TurnSpec(agent="po", models=models, rules=rules or TurnRules(9), tools=named, **spec)
    async with Sessions(registry, None).open("s", "po") as thread:
        return await run_turn(thread, spec, lambda past: begin(past, "go", attachments)), model.requests


@pytest.mark.rule("RN-905")
async def test_the_step_cap_says_what_is_missing():
    turn, _ = await take([call("look")], TurnRules(1), missing=lambda: ["R2 has no story"])
    assert (turn.ended.ending, turn.ended.missing) == (Ending.CAPPED, ("R2 has no story",))


@pytest.mark.rule("RN-990")
async def test_attachments_go_on_the_first_call_only():
    files = (Attachment("a.png", "image/png", b"1"), Attachment("b.txt", "text/plain", b"2"))
    _, requests = await take([call("look"), "done"], attachments=files, keep_attachments=False)
    prompts = [request.messages[0] for request in requests]
    assert prompts == [UserMessage("go", files), UserMessage("go\n[attachments: a.png, b.txt]")]


async def test_a_note_is_appended_when_it_changes_and_stays_in_place():
    notes = ["one"]
    change = Tool.of(lambda: notes.append("two"), name="change")
    _, requests = await take([call("look"), call("change"), "done"], tools=[change], notes=lambda: notes)
    placed = [(at, each.note) for at, each in enumerate(requests[-1].messages) if isinstance(each, Note)]
    assert placed == [(1, "one"), (6, "two")]


@pytest.mark.parametrize(
    ("replies", "code"),
    [
        (["chat", call("report")], None),
        (["chat", "chat"], Code.UNFINISHED),
        ([Say(truncated=True), call("look"), Say(truncated=True), call("report")], None),
        ([Say(truncated=True)] * 2, Code.CUT_WHILE_REASONING),
        ([Say("Half", truncated=True)], Code.CUT_IN_TEXT),
    ],
)
async def test_a_turn_that_must_finish_with_a_tool(replies, code):
    turn, _ = await take(replies, TurnRules(9, must_finish_with=("report",)))
    assert (turn.ended.failure.code if code else turn.ended.ending) is (code or Ending.FINISHED)


async def test_a_read_only_call_may_pause_amid_its_batch():
    def secret():
        raise Paused("A1")

    tools = [Tool.of(look, read_only=True), Tool.of(secret, read_only=True)]
    turn, _ = await take([Say(call("look"), call("secret"), call("look"))], tools=tools)
    assert (turn.paused.action, turn.waiting_call.name) == ("A1", "secret")
    assert [result.ok for result in turn.results.values()] == [True, False]


async def test_a_tool_may_stop_the_turn():
    def spend():
        raise Stopped(Failure(Origin.POLICY, Code.BUDGET, "No more."))

    turn, _ = await take([Say(call("spend"), call("look"))], tools=[Tool.of(spend)])
    assert (turn.ended.failure.code, turn.unanswered) == (Code.BUDGET, [])
