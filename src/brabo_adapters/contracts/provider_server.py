"""A scripted HTTP server on loopback, which stands in for a model's vendor."""

import json
import socket
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from attrs import field, frozen


@frozen
class Request:
    method: str
    path: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    """With names in lower case."""
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


@frozen
class Response:
    chunks: Iterable[bytes]
    """Each is sent as one HTTP chunk."""
    content_type: str = "text/event-stream"
    status: int = 200
    headers: Mapping[str, str] = field(factory=dict)
    then: Literal["end", "drop", "stall"] = "end"
    """After the chunks: end the body, close the socket, or send nothing until the client hangs up."""

    @classmethod
    def json(cls, value: object, status: int = 200) -> Self:
        return cls([json.dumps(value).encode()], "application/json", status)


class FakeServer(ThreadingHTTPServer):
    """Answers each request with `answer(request)`; None closes the connection with no response."""

    request_queue_size = 512

    def __init__(self, answer: Callable[[Request], Response | None] = lambda request: None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.connections: list[socket.socket] = []
        self.hung_up = threading.Event()
        """Set when a client leaves a response before its end."""

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        self.close_connections()

    def close_connections(self) -> None:
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    server: FakeServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections.append(self.connection)
        try:
            super().handle()
        except OSError:
            self.server.hung_up.set()

    def do_POST(self) -> None:
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), headers, body)
        self.server.requests.append(request)
        response = self.server.answer(request)
        self.close_connection = response is None or response.then != "end"
        if response is not None:
            self._send(response)

    do_GET = do_POST

    def _send(self, response: Response) -> None:
        self.send_response_only(response.status)
        usual = {"content-type": response.content_type, "transfer-encoding": "chunked"}
        for name, value in {**usual, **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in filter(None, response.chunks):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        if response.then == "end":
            self.wfile.write(b"0\r\n\r\n")
        elif response.then == "stall":
            self.rfile.read(1)
            self.server.hung_up.set()

    def log_message(self, format: str, *arguments: object) -> None:
        """Keep the test output clean."""
