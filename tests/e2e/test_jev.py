import json

import pytest
from support.jev import MODEL, PICK_USAGE, STEP_MICROS, FakeOpenRouter

from brabo_app import Agent, Price, Tool, TurnFailed, Usage
from brabo_app.testing import ModelServer, Say, ScriptedModel, call

pytestmark = pytest.mark.anyio
ALL = ["read", "write", "search", "send"]
NOTICE = "2 of your 4 tools: read, write"


def tools(names=ALL):
    return [Tool(name, f"The {name} tool.", {"type": "object"}, lambda **given: f"ok {given}") for name in names]


@pytest.fixture
def hub():
    with FakeOpenRouter() as hub:
        hub.replies = [Say(call("read")), Say("Done.")]
        yield hub


async def run(hub, prompt="Go", on_text=None, **options):
    options = {"base_url": hub.url, "api_key": "test-key", "tools": tools(), **options}
    async with Agent(f"openrouter:{MODEL}", **options) as agent:
        result = await agent.run(prompt, session="s", on_text=on_text)
        return result, [entry.event for entry in await agent.log("s")]


def of_type(events, type):
    return [event for event in events if event.type == type]


def fallbacks(events):
    return [event.fallback for event in of_type(events, "tool_router.decided")]


async def test_the_menu_is_the_pick_and_the_previous_tool(hub):
    hub.will_pick("send")
    hub.replies = [Say(call("read")), Say(call("write")), Say("Done."), Say("Done.")]
    _, events = await run(hub)
    assert hub.menus == [ALL, ["read", "send"], ["write", "send"], ALL]
    assert [event.menu for event in of_type(events, "tool_router.decided")] == [("read", "send"), ("write", "send")]
    assert [event.text for event in of_type(events, "tool.result")] == ["ok {}"] * 2, "a call off the menu still runs"
    assert [event.reason for event in of_type(events, "turn.prefix_reset")] == ["menu"] * 3


async def test_what_jev_is_sent(hub):
    hub.replies = [*(Say(call("read", n=n, text="x" * 900)) for n in range(8)), Say("Done.")]
    await run(hub, "Find the bug", instructions="i" * 2000, name="scout")
    request = json.loads(hub.asked[-1])
    state, [question] = request["state"], request["questions"].values()
    assert (request["model"], set(hub.keys)) == ("typesafe/jev-1.13", {"Bearer test-key"})
    assert (state["agent"], state["request"], len(state["instructions"])) == ("scout", "Find the bug", 1500)
    assert [each["arguments"][:7] for each in state["recent"]] == [f'{{"n": {n}' for n in range(2, 8)]
    assert {len(each[part]) for each in state["recent"] for part in ("arguments", "result")} == {500}
    assert (question["type"], list(question["criteria"])[:-1]) == ("choice", ALL)
    assert question["criteria"]["read"] == "The read tool."


async def test_jev_lives_where_the_environment_says_openrouter_does(hub, monkeypatch):
    monkeypatch.setenv("OPENROUTER_BASE_URL", hub.url + "/")
    monkeypatch.setenv("OPENROUTER_API_KEY", "key-from-environment")
    await run(hub, base_url=None, api_key=None)
    assert hub.keys == ["Bearer key-from-environment"]


@pytest.mark.rule("RN-758")
async def test_the_tool_that_ends_the_turn_is_never_dropped(hub):
    hub.will_pick("write")
    hub.replies = [Say(call("read")), Say(call("final_answer", value=3))]
    await run(hub, output=int)
    assert hub.menus[1] == ["read", "write", "final_answer"]


@pytest.mark.rule("RN-759")
async def test_only_a_narrowed_step_ends_with_the_notice_and_it_is_never_kept(hub):
    hub.will_pick("write")
    hub.replies = [Say(call("read")), Say(call("read", again=True)), Say("Done."), Say("Done.")]
    _, events = await run(hub)
    assert [json.dumps(chat).count(NOTICE) for chat in hub.chats] == [0, 1, 1, 0]
    last = json.dumps(hub.chats[1]["messages"][-1])
    assert NOTICE in last and "do not conclude that you lack one" in last
    assert "of your 4 tools" not in repr(events)


@pytest.mark.rule("RN-904")
async def test_a_narrowed_reply_with_no_call_is_asked_for_once_more_with_every_tool(hub):
    hub.will_pick("write")
    hub.replies = [Say(call("read")), Say("I have no tool to send."), Say("Nothing to send.")]
    result, events = await run(hub)
    assert (result.text, hub.menus, len(hub.asked)) == ("Nothing to send.", [ALL, ["read", "write"], ALL], 1)
    assert "I have no tool" not in repr((events, hub.chats))
    assert result.usage.cost_micros == 3 * STEP_MICROS + PICK_USAGE.cost_micros, "the dropped reply is paid for"


@pytest.mark.rule("RN-904")
async def test_a_cut_reply_is_not_repeated(hub):
    hub.will_pick("write")
    hub.replies = [Say(call("read")), Say("Half an ans", truncated=True)]
    result, _ = await run(hub)
    assert (result.truncated, hub.menus) == (True, [ALL, ["read", "write"]])


@pytest.mark.rule("RN-904")
async def test_text_that_was_streamed_is_not_repeated(hub):
    hub.will_pick("write")
    seen = []
    result, _ = await run(hub, on_text=seen.append)
    assert (result.text, seen, hub.menus) == ("Done.", ["Done."], [ALL, ["read", "write"]])


@pytest.mark.rule("RN-759")
@pytest.mark.parametrize(
    ("script", "arguments", "name"),
    [
        ("will_pick", [None], "no_tool"),
        ("will_pick", ["invented"], "unknown_tool"),
        ("will_fail", [401, "{}"], "auth"),
        ("will_fail", [402, "{}"], "insufficient_credit"),
        ("will_fail", [404, "{}"], "model_not_found"),
        ("will_fail", [429, "{}"], "rate_limit"),
        ("will_fail", [500, "{}"], "upstream"),
        ("will_fail", [200, '{"error": {"code": 429, "message": "Slow down"}}'], "rate_limit"),
        ("will_fail", [200, '{"answers": {"next_tool": {"choice": null}}}'], "upstream"),
        ("will_fail", [200, '{"answers": {"next_tool": {"choice": ["write"]}}}'], "upstream"),
        ("will_fail", [200, '{"answers": {"next_tool": {"choice": "write"}}, "usage": {"cost": NaN}}'], "upstream"),
        ("will_hang_up", [], "connection"),
        ("will_hang", [], "timeout"),
    ],
)
async def test_a_failure_sends_the_whole_catalogue_with_no_notice_and_is_named(hub, script, arguments, name):
    getattr(hub, script)(*arguments)
    result, events = await run(hub)
    assert (result.text, hub.menus, fallbacks(events), len(hub.asked)) == ("Done.", [ALL, ALL], [name], 1)
    assert "of your 4 tools" not in json.dumps(hub.chats)


@pytest.mark.parametrize(("prompt", "names"), [("word " * 8000, ALL), ("Go", ["read", *map(str, range(254))])], ids=len)
async def test_too_long_a_request_or_catalogue_is_not_sent_to_jev(hub, prompt, names):
    _, events = await run(hub, prompt, tools=tools(names))
    assert (fallbacks(events), hub.asked) == (["context_length"], [])


CACHE_READ = {"extra_usage": {"prompt_tokens_details": {"cached_tokens": 80}}}
CACHE_WRITE = {"extra_usage": {"prompt_tokens_details": {"cache_write_tokens": 80}}}
SIGNED = {"extra_delta": {"reasoning_details": [{"type": "reasoning.text", "text": "Hm", "signature": "sig"}]}}


@pytest.mark.parametrize(
    ("options", "server", "asked"),
    [
        ({}, {}, 1),
        ({}, CACHE_READ, 0),
        ({}, CACHE_WRITE, 0),
        ({}, SIGNED, 0),
        ({"router": "on"}, CACHE_READ, 1),
        ({"router": "on"}, SIGNED, 1),
        ({"router": "off"}, {}, 0),
        ({"router": "on", "tools": tools(["read"])}, {}, 0),
    ],
)
async def test_the_mode_decides_whether_jev_is_asked(hub, options, server, asked):
    vars(hub).update(server)
    await run(hub, **options)
    assert len(hub.asked) == asked


async def test_another_provider_has_no_router():
    replies = [Say(call("read")), Say("Done.")]
    with ModelServer(lambda _: replies.pop(0)) as server:
        async with Agent("openai-compatible:m", base_url=server.url, tools=tools(), router="on") as agent:
            await agent.run("Go")
    assert [len(request["tools"]) for request in server.requests] == [4, 4]


async def test_jev_is_charged_to_the_turn(hub):
    result, events = await run(hub)
    [row] = [event for event in of_type(events, "model.called") if event.purpose == "router"]
    assert (row.model, row.usage) == ("openrouter:typesafe/jev-1.13", PICK_USAGE)
    assert result.usage.cost_micros == 2 * STEP_MICROS + PICK_USAGE.cost_micros


async def test_jev_counts_against_the_budget(hub):
    hub.will_pick(None, Usage(500, 1, cost_micros=9000))
    with pytest.raises(TurnFailed) as failure:
        await run(hub, budget_usd=0.01)
    assert (failure.value.code, len(hub.chats)) == ("budget", 1)


async def test_jev_is_left_behind_with_its_provider(hub):
    hub.replies = [Say(call("read")), {"error": {"code": 402}}]
    result, _ = await run(hub, fallback=ScriptedModel([call("write"), "Done."]), router="on")
    assert (result.text, len(hub.asked)) == ("Done.", 1)


async def test_a_step_that_is_asked_again_shows_jev_each_call_once(hub):
    hub.replies = [Say(call("read")), {"error": {"code": 404}}, Say("Done.")]
    await run(hub, fallback="openrouter:acme/small")
    assert [len(json.loads(each)["state"]["recent"]) for each in hub.asked] == [1, 1]


async def test_the_whole_catalogue_is_reserved_again_after_a_narrowed_step(hub):
    """The provider last counted a short menu, which says nothing of the long descriptions that now come back."""
    hub.will_pick("write")
    hub.replies = [Say(call("read")), Say(call("write")), Say("I lack a tool."), Say("Done.")]
    wordy = [*tools(), Tool("wordy", "word " * 20_000, {"type": "object"}, lambda: "")]
    hub.extra_usage = {"cost": 0.02}
    with pytest.raises(TurnFailed) as failure:
        await run(hub, tools=wordy, price=Price.usd(1, 0), budget_usd=0.12)
    assert (failure.value.code, len(hub.chats)) == ("budget", 3)
