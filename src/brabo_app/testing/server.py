"""A scripted model behind a real OpenAI-compatible endpoint on loopback."""

import itertools
import json
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from brabo_app.testing.script import Say, Sayable, as_say
from brabo_core.models.reasoning import CHARACTERS_PER_TOKEN

Request = dict[str, Any]


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024  # the default of 5 stalls concurrent runs


class ModelServer:
    """`respond` gets each request's JSON, in a thread of its own. If it raises, the answer is a 400."""

    def __init__(self, respond: Callable[[Request], Sayable]) -> None:
        self.requests: list[Request] = []
        self._respond = respond
        self._ids = itertools.count(1)
        self._server = _Server(("127.0.0.1", 0), _handler(self._answer))
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, body: bytes) -> tuple[int, str, str]:
        self.requests.append(request := json.loads(body))
        try:
            said = as_say(self._respond(request))
        except Exception as error:
            return 400, "application/json", json.dumps({"error": {"message": f"The script failed: {error!r}"}})
        events = [*map(json.dumps, self._chunks(said, len(body))), "[DONE]"]
        return 200, "text/event-stream", "".join(f"data: {event}\n\n" for event in events)

    def _chunks(self, said: Say, request_size: int) -> Iterator[dict[str, Any]]:
        for line in said.text.splitlines(keepends=True):
            yield {"choices": [{"index": 0, "delta": {"content": line}}]}
        for index, call in enumerate(said.calls):
            function = {"name": call.name, "arguments": call.arguments}
            asked = {"index": index, "id": call.id or f"call_{next(self._ids)}", "function": function}
            yield {"choices": [{"index": 0, "delta": {"tool_calls": [asked]}}]}
        finish = "length" if said.truncated else "tool_calls" if said.calls else "stop"
        written = len(said.text) + sum(len(call.arguments) for call in said.calls)
        usage = {
            "prompt_tokens": request_size // CHARACTERS_PER_TOKEN,
            "completion_tokens": written // CHARACTERS_PER_TOKEN,
        }
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage}


def _handler(answer: Callable[[bytes], tuple[int, str, str]]) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            status, content_type, text = answer(self.rfile.read(int(self.headers["content-length"])))
            try:
                self.send_response(status)
                self.send_header("content-type", content_type)
                self.end_headers()
                self.wfile.write(text.encode())
            except ConnectionError:
                return  # the client was cancelled

        def log_message(self, format: str, *arguments: Any) -> None:
            """Silent."""

    return Handler
