"""Subscriptions, on the facade and as server-sent events."""

import threading

import anyio
import pytest
from support.team import BRIEF, rule
from support.web import PATIENCE, code, opened, served, until

from brabo_app import LogEntry, Person, Refusal
from brabo_app.log import feed
from brabo_app.log.feed import AgentText
from brabo_app.testing import Say, call
from brabo_core.turn.events import Replied

pytestmark = pytest.mark.anyio


async def read_to(subscription, position):
    entries = []
    with anyio.fail_after(PATIENCE):
        while subscription.position < position:
            entries += await subscription.batch()
    return entries


async def test_subscribers_get_every_event_in_order_and_share_its_decoding(team):
    log, got = await opened(team), []

    async def follow(task_status):
        async with team.project.subscribe(after=1) as subscription:
            task_status.started()
            got.append(await read_to(subscription, 101))

    async with anyio.create_task_group() as tasks:
        for _ in range(200):
            await tasks.start(follow)
        for n in range(100):
            await log.record(Replied(str(n)))

    assert [entry.event.text for entry in got[0]] == [str(n) for n in range(100)]
    assert len(got) == 200 and len({tuple(map(id, entries)) for entries in got}) == 1
    assert not team.project._listeners


async def test_one_that_falls_behind_holds_nobody_up_and_misses_nothing(team, monkeypatch):
    monkeypatch.setattr(feed, "KEPT_ENTRIES", 10)
    log = await opened(team)
    async with team.project.subscribe(by=Person("v", "viewer")) as slow, team.project.subscribe() as quick:
        await log.record(*[Replied("Said.", reasoning="Thought.")] * 600)
        await read_to(quick, 601)
        assert len(quick._feed._entries) == 10
        entries = await read_to(slow, 601)
    assert [entry.position for entry in entries] == list(range(1, 602))
    assert not any(entry.event.reasoning for entry in entries[1:])


async def test_the_others_go_on_when_the_one_who_was_reading_leaves(team):
    log = await opened(team)
    async with team.project.subscribe(after=None) as first, team.project.subscribe(after=None) as second:
        async with anyio.create_task_group() as leaving:
            leaving.start_soon(first.batch)
            await anyio.wait_all_tasks_blocked()
            async with anyio.create_task_group() as staying:
                staying.start_soon(read_to, second, 2)
                await anyio.wait_all_tasks_blocked()
                staying.cancel_scope.shield = True
                leaving.cancel_scope.cancel()
                await log.record(Replied("After."))
        assert second.position == 2
        assert [entry.event.text for entry in await first.batch()] == ["After."]


async def test_what_another_process_writes_arrives(team):
    await team.project.run(BRIEF)
    async with team.project.subscribe(after=None) as subscription:
        await anyio.run_process(team.command("approve", "ready"))
        with anyio.fail_after(PATIENCE):
            assert (await subscription.batch())[0].event.type == "handoff.accepted"


async def test_text_comes_before_its_own_reply_and_after_the_one_before(team):
    team.says["creative"] = [Say("One\ntwo.", rule("Counted")), Say("Three\nfour.")]
    async with team.project.subscribe() as subscription:
        await team.project.run(BRIEF)
        updates = await read_to(subscription, team.project._log.journal.position)

    draft, replies = "", []
    for update in updates:
        if isinstance(update, AgentText):
            draft += update.text
        elif isinstance(update.event, Replied):
            replies, draft = [*replies, (draft, update.event.text)], ""
    assert replies == [("One\ntwo.",) * 2, ("Three\nfour.",) * 2]


async def test_it_can_be_iterated_with_no_block_and_a_cursor_outside_the_log_is_refused(team):
    await opened(team)
    updates = aiter(team.project.subscribe())
    assert isinstance(await anext(updates), LogEntry) and team.project._listeners
    await updates.aclose()
    assert not team.project._listeners
    with pytest.raises(Refusal, match="goes from 0 to 1"):
        await anext(aiter(team.project.subscribe(after=2)))


async def test_a_stream_has_live_text_and_resumes_by_its_last_event_id(team):
    go_on = threading.Event()
    team.says["creative"] = [Say("Noted.", rule("Counted")), lambda _: go_on.wait(PATIENCE) and Say("Done.")]
    async with served(team) as site:
        async with site.events() as stream:
            await site.post("run", brief=BRIEF)
            first = await until(stream, "tool.result")
        go_on.set()
        async with site.events(after=0, headers={"last-event-id": first[-1]["id"]}) as stream:
            rest = await until(stream, "turn.ended")
        logged = (await site.get("log"))["entries"]

    text = next(frame for frame in first if frame.get("event") == "text")
    assert (text["data"]["agent"], text["data"]["text"]) == ("creative", "Noted.") and "id" not in text
    entries = [frame["data"] for frame in first + rest if "id" in frame]
    assert entries == logged[: len(entries)] == [entry.to_json() async for entry in team.project.log()][: len(entries)]


@pytest.mark.rule("RN-848")
async def test_what_an_auto_approved_action_did_reaches_the_stream_once(team):
    adr = call("propose_adr", title="Use SQLite", context="Why.", decision="It.", consequences="So.")
    team.says["architect"] = [Say(*team.architecture(), adr)]
    async with served(team) as site, site.events("viewer") as stream:
        await site.post("run", brief=BRIEF, auto=True)
        seen = [frame["data"] for frame in await until(stream, "proposal.opened") if "id" in frame]

    types = [entry["type"] for entry in seen]
    assert [entry["position"] for entry in seen] == list(range(1, len(seen) + 1))
    assert types.count("action.proposed") == types.count("action.settled") > 0


async def test_reasoning_is_for_developers_and_above_on_every_route(team):
    log = await opened(team)
    await log.record(Replied("Said.", reasoning="Thought."), thread="s1/creative", actor="creative")
    async with served(team) as site:
        for role, shown in (("viewer", False), ("developer", True)):
            async with site.events(role) as stream:
                past = await until(stream, "agent.replied")
            async with site.events(role, after="now") as stream:
                await log.record(Replied("Said.", reasoning="Thought."), thread="s1/creative", actor="creative")
                live = await until(stream, "agent.replied")
            for answer in (past, live, await site.get("log", role), await site.get("agents/creative/messages", role)):
                assert "Said." in str(answer) and ("Thought." in str(answer)) == shown


async def test_a_quiet_stream_is_kept_alive_until_its_reader_loses_their_role(team):
    async with served(team, keep_alive_seconds=0.02) as site, site.events("viewer") as stream:
        assert await anext(stream) == {"retry": "1000", "id": "0"}
        assert await anext(stream) == {"": "keep-alive"}
        del site.roles["viewer"]
        assert all(["data" not in frame async for frame in stream])
    assert not team.project._listeners


@pytest.mark.parametrize("cursor", ["-1", "x", "7", "9" * 5000])
async def test_a_bad_cursor_is_refused_before_the_stream_begins(team, cursor):
    async with served(team) as site:
        assert code(await site.api.get("events", headers={"last-event-id": cursor})) == (422, "invalid_cursor")
