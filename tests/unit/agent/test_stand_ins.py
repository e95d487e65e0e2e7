"""What brabo_app.testing gives users for their own tests."""

import asyncio
import subprocess
import sys

import pytest
from support.agent import KEY, FaultServer, Status, calling, failure, text

from brabo_app import Agent, Attachment, Code, Price, Refusal, Tool
from brabo_app.testing import ModelServer, Recorder, Replay, Say, ScriptedModel, call
from brabo_core.ports.llm import ProviderError

pytestmark = pytest.mark.anyio


def lookup(key: str):
    return key.upper()


def echo(request):
    last = request["messages"][-1]
    return call("lookup", key=last["content"]) if last["role"] == "user" else last["content"]


def recorder(server, path):
    return Recorder("openai-compatible:m", path, base_url=server.url, api_key=KEY)


async def test_a_script_is_said_in_order_and_its_requests_are_kept():
    replies = [ProviderError(Code.UPSTREAM, "no"), Say("Looking.", call("lookup", key="a")), "done"]
    model = ScriptedModel(replies, price=Price.usd(1, 1))
    result = await Agent(model, instructions="Hi.", tools=[lookup], retry_delays=[0], budget_usd=1).run("go")
    assert (result.text, result.usage.cost_micros) == ("done", result.usage.tokens)
    assert [len(request.messages) for request in model.requests] == [1, 1, 3]
    assert (model.requests[2].setup.instructions, model.requests[2].messages[-1].text) == ("Hi.", "A")


@pytest.mark.parametrize(
    ("script", "told"), [([call("lookup", key="a")], "ran out at request 2"), (lambda _: None, "not None")]
)
async def test_a_wrong_script_says_so(script, told):
    assert told in (await failure(Agent(ScriptedModel(script), tools=[lookup]).run("go"))).message


async def test_concurrent_runs_replay_in_any_order_with_no_server(tmp_path):
    path = tmp_path / "new" / "run.jsonl"
    with ModelServer(echo) as server:
        agent = Agent(recorder(server, path), tools=[lookup])
        recorded = await asyncio.gather(*map(agent.run, "abca"))
    assert {request["model"] for request in server.requests} == {"m"}
    agent = Agent(Replay(path), tools=[lookup])
    replayed = await asyncio.gather(*map(agent.run, "acba"))
    assert [(each.text, each.usage) for each in replayed] == [
        (recorded[n].text, recorded[n].usage) for n in (0, 2, 1, 3)
    ]
    assert "no reply left" in (await failure(agent.run("a"))).message


async def test_failures_attachments_and_later_turns_replay_and_no_key_is_kept(tmp_path):
    async def play(model):
        agent, seen = Agent(model, tools=[lookup], retry_delays=[0]), []
        await agent.run("go", session="s", attachments=[Attachment("a.png", "image/png", b"1")], on_text=seen.append)
        failed = await failure(agent.run("more", session="s"))
        return seen, failed.code, failed.detail, [entry.event for entry in await agent.log("s")]

    path = tmp_path / "run.jsonl"
    with FaultServer(Status(503), calling("lookup", '{"key": "a"}'), text("done"), Status(401, f"Bad {KEY}")) as server:
        recorded = await play(recorder(server, path))
    assert await play(Replay(path)) == recorded
    assert KEY not in path.read_text()


@pytest.mark.parametrize(
    ("prompt", "options", "told"),
    [
        ("b", {}, ["message 1", '"b"', '"a"']),
        ("a", {"instructions": "Be rude."}, ["its setup", "Be rude."]),
        ("a", {"tools": [Tool.of(lookup, description="Changed.")]}, ["its setup", "Changed."]),
    ],
)
async def test_a_replay_says_where_its_request_differs(tmp_path, prompt, options, told):
    with ModelServer(echo) as server:
        await Agent(recorder(server, tmp_path / "run"), tools=[lookup]).run("a")
    failed = await failure(Agent(Replay(tmp_path / "run"), **{"tools": [lookup], **options}).run(prompt))
    assert all(each in failed.message for each in told), failed.message


def test_a_missing_recording_says_how_to_make_one(tmp_path):
    with pytest.raises(Refusal, match="make it with Recorder"):
        Replay(tmp_path / "absent.jsonl")


def test_it_imports_without_pytest():
    code = "import sys, brabo_app.testing; sys.exit('pytest' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
