"""Checked by mypy, never run. An `ignore` that is not needed is an error, so each proves a mistake is caught."""

from dataclasses import dataclass
from typing import Any, assert_type

from brabo_app import Agent, Code, Context, Origin, PendingCall, Result, TextDelta, Tool, TurnFailed
from brabo_app.testing import Recorder, Replay, Say, ScriptedModel, call


@dataclass
class Verdict:
    score: float


def lookup(context: Context[int], key: str) -> str:
    assert_type(context.value, int)
    return key


async def use() -> None:
    model = ScriptedModel(["text", call("lookup", key="a"), Say("text"), ValueError()])
    async with Agent(model, tools=[lookup, Tool.of(lookup, name="again")], fallback=Replay("run.jsonl")) as agent:
        assert_type(await agent.run("go"), Result[Any])
        assert_type(await agent.run("go", output=Verdict, session="s"), Result[Verdict])
        assert_type((await agent.run("go", output=list[Verdict])).output, list[Verdict])
        assert_type(await agent.run("go", output=Verdict | None), Result[Any])
        assert_type((await agent.resume("s", output=int)).output, int)
        assert_type(agent.run_sync("go", output=Verdict).output, Verdict)
        assert_type(agent.sync(agent.pending, "s"), PendingCall | None)
        async for event in agent.stream("go"):
            if isinstance(event, TextDelta):
                assert_type(event.text, str)
        try:
            await agent.run("go", on_text=print)
        except TurnFailed as failed:
            assert_type(failed.code, Code)
            assert_type(failed.origin, Origin)

        await agent.run("go", sesion="s")  # type: ignore[call-overload]
        await agent.resume("s", attachments=[])  # type: ignore[call-overload]
        agent.sync(agent.pending, 1)  # type: ignore[arg-type]
    Agent(Recorder("ollama:qwen3", "run.jsonl"), max_steps="9")  # type: ignore[arg-type]
    Agent(ScriptedModel(lambda messages: str(len(messages))))
