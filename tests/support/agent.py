"""An agent before a model that is faked over real HTTP."""

import json
import threading
from contextlib import asynccontextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from attrs import field, frozen

from brabo_app import Agent, Refusal, TurnFailed
from brabo_app.testing import ModelServer
from brabo_core.turn.messages import AssistantMessage, ToolResult

KEY = "sk-test-0123456789abcdef"
PATIENCE = 20


def agent_at(server, model="openai-compatible:m", **options):
    return Agent(model, base_url=server.url, api_key=KEY, **{"retry_delays": (0, 0), **options})


def serving(*replies):
    remaining = iter(replies)
    return ModelServer(lambda request: next(remaining))


@asynccontextmanager
async def scripted(*replies, **options):
    """An agent, and the requests that its model gets."""
    with serving(*replies) as server:
        async with agent_at(server, **options) as agent:
            yield agent, server.requests


def results_in(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


async def events(agent, session, kind=object):
    return [entry.event for entry in await agent.log(session) if isinstance(entry.event, kind)]


async def failure(run):
    with pytest.raises(TurnFailed) as caught:
        await run
    return caught.value


async def refusal(call):
    with pytest.raises(Refusal) as caught:
        await call
    return caught.value.code


def assert_paired(messages):
    """Each call is followed by its own result, in order, and no id comes twice."""
    owed, seen = [], set()
    for message in messages:
        if isinstance(message, ToolResult):
            assert owed and owed.pop(0) == (message.call, message.tool), messages
            continue
        assert not owed, messages
        for call in message.calls if isinstance(message, AssistantMessage) else ():
            assert call.id and call.id not in seen, messages
            seen.add(call.id)
            owed.append((call.id, call.name))
    assert not owed, messages


@frozen
class Status:
    status: int
    message: str = "no"
    headers: dict = field(factory=dict)


@frozen
class Stream:
    """Raw deltas. `then` is a finish reason, `die`, or `hang` until the client leaves."""

    deltas: list
    then: str = "stop"
    usage: dict | None = None


def text(content, then="stop", usage=None):
    return Stream([{"content": content}], then, usage)


def calling(name, arguments="{}", id="call_0", usage=None, **delta):
    asked = {"index": 0, "id": id, "function": {"name": name, "arguments": arguments}}
    return Stream([{**delta, "tool_calls": [asked]}], "tool_calls", usage)


class FaultServer:
    """Answers with each `Status` or `Stream` in turn."""

    def __init__(self, *answers):
        self.requests, self.hanging, self.left = [], threading.Event(), threading.Event()
        remaining, outer = iter(answers), self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                outer.requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
                answer = next(remaining, Status(400, "The script ran out."))
                try:
                    self.refuse(answer) if isinstance(answer, Status) else self.stream(answer)
                except ConnectionError:
                    outer.left.set()

            def refuse(self, answer):
                self.send_response(answer.status)
                for header in {"content-type": "application/json", **answer.headers}.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(json.dumps({"error": {"message": answer.message}}).encode())

            def stream(self, answer):
                self.send_response(200)
                self.send_header("content-type", "text/event-stream")
                self.end_headers()
                for delta in answer.deltas:
                    self.event({"choices": [{"delta": delta}]})
                if answer.then == "hang":
                    outer.hanging.set()
                    self.connection.settimeout(PATIENCE)
                    if self.connection.recv(1) == b"":
                        outer.left.set()
                elif answer.then != "die":
                    self.event({"choices": [{"delta": {}, "finish_reason": answer.then}], "usage": answer.usage})
                    self.wfile.write(b"data: [DONE]\n\n")

            def event(self, event):
                self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


@asynccontextmanager
async def faulty(*answers, **options):
    with FaultServer(*answers) as server:
        async with agent_at(server, **options) as agent:
            yield agent, server
