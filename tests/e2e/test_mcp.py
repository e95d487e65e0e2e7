import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import traceback
from contextlib import contextmanager
from pathlib import Path

import anyio
import pytest
from support import mcp_server
from support.mcp_server import AWKWARD, NAMES, TOKEN

from brabo_app import Agent, InfraError, McpServer, Refusal
from brabo_app.testing import ModelServer, Say, call

pytestmark = pytest.mark.anyio
SCRIPT = mcp_server.__file__
HEADERS = {"Authorization": f"Bearer {TOKEN}"}


@contextmanager
def http_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        process = subprocess.Popen([sys.executable, SCRIPT, str(listener.fileno())], pass_fds=[listener.fileno()])
    try:
        yield url
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def url():
    with http_server() as url:
        yield url


def over_stdio(**options):
    return McpServer.stdio(sys.executable, SCRIPT, env={"TOKEN": TOKEN}, **options)


def over_http(url, **options):
    return McpServer.http(url, headers=HEADERS, **options)


@pytest.fixture(params=["stdio", "http"])
def server(request, url):
    return over_stdio if request.param == "stdio" else lambda **options: over_http(url, **options)


class Model(ModelServer):
    """Makes the calls in `replies`, then answers."""

    def __init__(self):
        self.replies = []
        super().__init__(lambda _: self.replies.pop(0) if self.replies else Say("Done."))

    def agent(self, *tools, **options):
        return Agent("openai-compatible:m", base_url=self.url, tools=tools, **options)

    async def calls(self, agent, *calls):
        self.replies.append(Say(*calls))
        return await results(agent, (await agent.run("Go")).session)

    @property
    def offered(self):
        return {tool["function"]["name"]: tool["function"] for tool in self.requests[-1]["tools"]}


async def results(agent, session):
    return [entry.event for entry in await agent.log(session) if entry.event.type == "tool.result"]


@pytest.fixture
def model():
    with Model() as model:
        yield model


async def test_every_kind_of_result(model, server):
    names = ("refuse", "reject", "media", "structured", "large")
    async with model.agent(server(), tool_timeout=30) as agent:
        added, refused, rejected, media, structured, large = await model.calls(
            agent, call("add", a="2", b=3), *map(call, names)
        )
        together = await model.calls(agent, call("meet", second=False), call("meet", second=True))
    assert (added.outcome, added.text) == ("done", "5")
    assert (refused.outcome, refused.text) == ("failed", "Quota used up for [hidden]")
    assert rejected.outcome == "failed" and "Not for [hidden]" in rejected.text
    assert media.text.splitlines() == [
        "A chart",
        "[image: image/png, 5 bytes, not shown]",
        "[audio: audio/wav, 5 bytes, not shown]",
        "[link to report: file:///report.csv]",
        "[resource file:///a.txt]",
        "inside",
        "[resource file:///a.bin: binary, 5 bytes, not shown]",
    ]
    assert json.loads(structured.text) == {"total": 3}
    assert large.outcome == "done" and "of 3000000 characters" in large.text
    assert [result.text for result in together] == ["met", "met"], "read-only calls run concurrently"


async def test_every_page_is_offered_under_names_that_providers_accept(model, url):
    async with model.agent(over_http(url)) as agent:
        await agent.run("Go")
        names = list(model.offered)
        ran = await model.calls(agent, *map(call, names[len(NAMES) :]))
    assert names[: len(NAMES)] == list(NAMES) and "files_read" in names
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names)
    assert [result.text for result in ran] == [f"ran {name}" for name in AWKWARD]
    assert model.offered["add"]["description"] == "Does add."
    assert model.offered["note"]["parameters"] == {"type": "object", "properties": {}}


async def test_prefixes_and_filters_let_two_servers_share_names(model, url):
    first, second = (
        over_http(url, tools={"add"}),
        over_http(url, prefix="b_", tools=lambda name: name in ("add", "die")),
    )
    async with model.agent(first, second) as agent:
        added, hidden = await model.calls(agent, call("b_add", a=1, b=1), call("notes"))
    assert (list(model.offered), added.text, hidden.outcome) == (["add", "b_add", "b_die"], "2", "failed")
    with pytest.raises(ValueError, match="Two tools are named 'add'"):
        await model.agent(first, over_http(url)).__aenter__()


async def test_a_call_waits_for_approval_across_a_restart(model, server, tmp_path):
    def agent():
        return model.agent(server(needs_approval={"note"}, prefix="p_"), store=f"sqlite:///{tmp_path}/log.db")

    model.replies = [Say(call("p_note", text="denied")), Say(call("p_note", text="approved")), Say(call("p_notes"))]
    async with agent() as first:
        assert (await first.run("Go", session="s")).pending.arguments == {"text": "denied"}
        await first.deny("s", "No.")
        assert (await first.resume("s")).pending.arguments == {"text": "approved"}
    async with agent() as second:
        await second.approve("s")
        assert (await second.resume("s")).text == "Done."
        assert json.loads((await results(second, "s"))[-1].text) == ["approved"]


@pytest.mark.parametrize(
    ("rule", "waits"),
    [
        (True, True),
        ({"add"}, True),
        (lambda name, arguments: name == "add" and arguments["a"] > 5, True),
        (lambda name, arguments: arguments["a"] > 50, False),
        (["note"], False),
    ],
)
async def test_a_read_only_hint_lifts_no_approval(model, url, rule, waits):
    model.replies = [Say(call("add", a=9, b=1), call("add", a=8, b=1))]
    async with model.agent(over_http(url, needs_approval=rule)) as agent:
        result = await agent.run("Go")
        done = [each.text for each in await results(agent, result.session) if each.outcome == "done"]
    assert (result.pending is not None, done) == (waits, [] if waits else ["10", "9"])


@pytest.mark.parametrize("option", ["needs_approval", "tools"])
async def test_a_misspelt_name_is_refused(model, url, option):
    with pytest.raises(Refusal, match=rf"{option} names 'nte'.* It has: add, meet, note"):
        await model.agent(over_http(url, **{option: {"nte"}})).__aenter__()


def test_a_blocking_agent_has_a_child_with_no_host_keys_that_ends_with_it(model, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "host-key")
    monkeypatch.setenv("DATABASE_URL", "host-key")
    model.replies = [Say(call("process"))]
    with model.agent(over_stdio(cwd=tmp_path, needs_approval=True)) as agent:
        agent.sync(agent.approve, agent.run_sync("Go", session="s").pending)
        agent.sync(agent.resume, "s")
        child = json.loads(agent.sync(results, agent, "s")[0].text)
    assert "host-key" not in child["env"].values()
    assert (child["env"]["TOKEN"], Path(child["cwd"])) == (TOKEN, tmp_path.resolve())
    with pytest.raises(ProcessLookupError):
        os.kill(child["pid"], 0)


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_server_that_dies_gives_failed_results_and_the_turn_goes_on(model, transport):
    with http_server() as url, anyio.fail_after(120):
        async with model.agent(over_stdio() if transport == "stdio" else over_http(url)) as agent:
            died, after = await model.calls(agent, call("die"), call("add", a=1, b=1))
    assert [(each.outcome, each.origin) for each in (died, after)] == [("failed", "infra")] * 2
    assert "MCP server" in after.text and "may still have had its effect" in died.text


async def test_a_slow_call_times_out_and_the_server_stays_usable(model, url):
    async with model.agent(over_http(url), tool_timeout=1.5) as agent:
        slow, added = await model.calls(agent, call("sleep"), call("add", a=1, b=1))
    assert "did not answer within" in slow.text and added.text == "2"


@pytest.mark.parametrize(
    ("command", "options", "reason"),
    [
        (["/no/such/server"], {}, "server: .*No such file"),
        ([sys.executable, "-c", "raise SystemExit(1)"], {}, "its process closed the connection"),
        ([sys.executable, "-c", "import sys; sys.stdin.read()"], {"start_timeout": 0.3}, "no list of tools within 0.3"),
    ],
)
async def test_a_child_that_does_not_start_is_named(model, command, options, reason):
    with pytest.raises(InfraError, match=f"^Cannot connect to the MCP .*{reason}"), anyio.fail_after(60):
        await model.agent(McpServer.stdio(*command, **options)).__aenter__()


async def test_headers_and_queries_stay_out_of_reprs_and_errors(model, url):
    secret = "wrong-0123456789"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address, reason in ((url, "HTTP 401"), (f"http://127.0.0.1:{closed.getsockname()[1]}/", "connection")):
            server = McpServer.http(f"{address}?key={secret}", headers={"Authorization": f"Bearer {secret}"})
            with pytest.raises(InfraError, match=reason) as failure:
                await model.agent(server).__aenter__()
            assert secret not in repr(server) + "".join(traceback.format_exception(failure.value))
    assert secret not in repr(McpServer.stdio("server", "--key", secret, env={"KEY": secret}))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: McpServer.http("http://127.0.0.1:1", headers={"Key": "secret\n"}), "header 'Key'"),
        (lambda: McpServer.http("http://me:secret@127.0.0.1:1"), "credentials in headers"),
        (lambda: McpServer.http("127.0.0.1:1"), "looks like"),
        (lambda: McpServer.stdio("server", env={"KEY": None}), r"env\['KEY'\] must be a string"),
        (lambda: McpServer.stdio("server", needs_approval="note"), "set of names"),
        (lambda: McpServer.stdio("server", needs_approval=iter(["note"])), "set of names"),
    ],
)
def test_a_mistake_is_named_at_once(make, message):
    with pytest.raises((TypeError, ValueError), match=message) as failure:
        make()
    assert "secret" not in str(failure.value)


async def test_the_agent_must_be_open_and_any_task_may_close_it(model, url):
    agent = model.agent(over_http(url))
    with pytest.raises(Refusal, match="async with"):
        await agent.run("Go")
    await asyncio.create_task(agent.__aenter__())
    assert (await model.calls(agent, call("add", a=1, b=2)))[0].text == "3"
    await asyncio.create_task(agent.aclose())


async def test_cancelling_the_caller_ends_the_child(model):
    with anyio.CancelScope() as scope:
        async with model.agent(over_stdio()) as agent:
            child = json.loads((await model.calls(agent, call("process")))[0].text)
            scope.cancel()
            await anyio.sleep_forever()
    with pytest.raises(ProcessLookupError):
        os.kill(child["pid"], 0)


def test_the_sdk_is_imported_only_to_connect_and_its_absence_is_one_line():
    script = """
import sys
sys.modules["mcp"] = None
from brabo_app import Agent, McpServer, Refusal
agent = Agent("openai-compatible:m", base_url="http://127.0.0.1:1", tools=[McpServer.stdio("server")])
try:
    agent.__enter__()
except Refusal as refusal:
    print(refusal)
"""
    said = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60)
    assert said == "An MCP server needs an extra: pip install 'brabo[mcp]'.\n"
