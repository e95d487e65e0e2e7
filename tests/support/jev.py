"""OpenRouter on loopback: its catalogue, its chat route and Jev's decisions."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from brabo_adapters.routers.jev import JevRouter
from brabo_core.models.cost import Usage
from brabo_core.ports.llm import Endpoint

MODEL = "acme/large"
STEP_MICROS = 1000
PICK_USAGE = Usage(500, 1, cost_micros=21)


class FakeOpenRouter:
    """Also a `RouterBackend`. `replies` are the model's, in order: a `Say`, or a raw chunk."""

    def __init__(self, router_class=JevRouter):
        self.replies, self.chats, self.asked, self.keys = [], [], [], []
        self.extra_usage, self.extra_delta = {}, {}
        self._router_class = router_class
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self._answer))
        self.url = f"http://127.0.0.1:{self._server.server_port}/api/v1"
        self.will_pick(None)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def menus(self):
        return [[tool["function"]["name"] for tool in chat["tools"]] for chat in self.chats]

    def router(self, key):
        return self._router_class(Endpoint(self.url, key))

    def will_pick(self, tool, usage=PICK_USAGE):
        def decide(request):
            [(question, asked)] = request["questions"].items()
            choice = tool or list(asked["criteria"])[-1]
            used = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
            if usage.cost_micros is not None:
                used["cost"] = usage.cost_micros / 1e6
            answer = {"type": "choice", "choice": choice, "probabilities": {choice: 0.3}, "confidence": 0.1}
            return 200, json.dumps({"answers": {question: answer}, "usage": used})

        self._decide = decide

    def will_fail(self, status, body):
        self._decide = lambda _: (status, body)

    def will_hang(self):
        self._decide = lambda _: self._closing.wait() and None

    def will_hang_up(self):
        self._decide = lambda _: None

    def _answer(self, path, key, body):
        if path == "/api/alpha/decisions":
            self.asked.append(body)
            self.keys.append(key)
            return self._decide(json.loads(body))
        if path == "/api/v1/chat/completions":
            self.chats.append(json.loads(body))
            return 200, f"data: {json.dumps(self._chunk(self.replies.pop(0)))}\n\ndata: [DONE]\n\n"
        if path == "/api/v1/models":
            pricing = {"prompt": "0.00000001", "completion": "0.00000001"}
            return 200, json.dumps({"data": [{"id": MODEL, "context_length": 200_000, "pricing": pricing}]})
        return 404, "{}"

    def _chunk(self, said):
        if isinstance(said, dict):
            return said
        calls = [
            {"index": at, "id": f"c{len(self.chats)}_{at}", "function": {"name": c.name, "arguments": c.arguments}}
            for at, c in enumerate(said.calls)
        ]
        delta = {"content": said.text, "tool_calls": calls, **self.extra_delta}
        finish = "length" if said.truncated else "tool_calls" if calls else "stop"
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "cost": STEP_MICROS / 1e6, **self.extra_usage}
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], "usage": usage}


def _handler(answer):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"] or 0)).decode()
            if answered := answer(self.path, self.headers["authorization"], body):
                with suppress(ConnectionError):
                    self.send_response(answered[0])
                    self.end_headers()
                    self.wfile.write(answered[1].encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    return Handler
