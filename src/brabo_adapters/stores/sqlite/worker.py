"""The thread that owns the connection, so that the event loop never waits for the disk.

It speaks to asyncio directly: a hand-over happens twice in every agent step, and this one costs a fraction
of a thread pool's.
"""

import asyncio
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Enum, auto
from itertools import groupby
from pathlib import Path
from queue import Empty, SimpleQueue
from sqlite3 import Connection
from typing import Any, NamedTuple, TypeVar

from brabo_adapters.stores.sqlite.database import Database, Operation
from brabo_adapters.stores.unstoppable import Unstoppable, outcome_of
from brabo_core.ports.store import StoreError

POLL_SECONDS = 0.05

T = TypeVar("T")
Answers = list[tuple[asyncio.Future[Any], object]]


class _Kind(Enum):
    READ = auto()
    WRITE = auto()
    WATCH = auto()
    STOP = auto()


class _Request(NamedTuple):
    kind: _Kind
    future: asyncio.Future[Any]
    operation: Operation = lambda db: None


class Worker:
    """The event loop's side. The thread starts at the first request."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._requests: SimpleQueue[_Request | None] | None = None
        self._process = 0

    async def read(self, operation: Callable[[Connection], T]) -> T | None:
        """None while there is no store."""
        future: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
        self._send(_Request(_Kind.READ, future, operation))
        return await future

    async def write(self, operation: Callable[[Connection], T]) -> T:
        """Return after the commit, even to a cancelled caller."""
        future: asyncio.Future[T] = Unstoppable()
        self._send(_Request(_Kind.WRITE, future, operation))
        return await outcome_of(future)

    def watch(self, future: asyncio.Future[None]) -> None:
        """Resolve the future when another connection may have written."""
        self._send(_Request(_Kind.WATCH, future))

    async def stop(self) -> None:
        if self._requests is not None:
            future = Unstoppable()
            self._send(_Request(_Kind.STOP, future))
            self._requests = None
            self._when_dropped.detach()
            await outcome_of(future)

    def _send(self, request: _Request) -> None:
        if self._requests is None:
            requests: SimpleQueue[_Request | None] = SimpleQueue()
            server = _Server(Database(self._path), requests)
            threading.Thread(target=server.run, name="brabo-sqlite", daemon=True).start()
            self._requests, self._process = requests, os.getpid()
            self._when_dropped = weakref.finalize(self, requests.put, None)
        elif self._process != os.getpid():
            raise StoreError("store_unavailable", f"The store {self._path} was opened before a fork; open it after.")
        self._requests.put(request)


class _Server:
    """The thread's side. It holds no reference to the `Worker`, so a store that is dropped is collected."""

    def __init__(self, database: Database, requests: SimpleQueue[_Request | None]) -> None:
        self._database = database
        self._requests = requests
        self._running = True
        self._watchers: list[asyncio.Future[None]] = []
        self._data_version: object = None
        self._next_poll = 0.0

    def run(self) -> None:
        while self._running:
            self._serve_waiting()
            if self._watchers and time.monotonic() >= self._next_poll:
                self._poll()

    def _serve_waiting(self) -> None:
        waiting = []
        with suppress(Empty):
            waiting.append(self._requests.get(timeout=POLL_SECONDS if self._watchers else None))
        waiting += [self._requests.get() for _ in range(self._requests.qsize())]
        if None in waiting:
            self._close()
            return
        for kind, group in groupby(filter(None, waiting), lambda request: request.kind):
            _, futures, operations = zip(*group, strict=True)
            match kind:
                case _Kind.WRITE:
                    _answer(zip(futures, self._database.write(operations), strict=True))
                case _Kind.READ:
                    _answer(zip(futures, map(self._database.read, operations), strict=True))
                case _Kind.WATCH:
                    self._watchers += futures
                case _Kind.STOP:
                    self._close()
                    _answer((future, None) for future in futures)

    def _poll(self) -> None:
        self._next_poll = time.monotonic() + POLL_SECONDS
        self._watchers = [future for future in self._watchers if not future.done()]
        # The number moves when another connection commits. A failure differs from it too, and wakes them all.
        version = self._database.read(lambda db: db.execute("PRAGMA data_version").fetchone())
        if version != self._data_version:
            self._data_version = version
            self._wake_watchers()

    def _wake_watchers(self) -> None:
        _answer((future, None) for future in self._watchers)
        self._watchers = []

    def _close(self) -> None:
        self._running = False
        self._database.close()
        self._wake_watchers()


def _answer(answers: Iterable[tuple[asyncio.Future[Any], object]]) -> None:
    for loop, group in groupby(answers, lambda answer: answer[0].get_loop()):
        with suppress(RuntimeError):  # that loop has closed, and nobody is listening
            loop.call_soon_threadsafe(_resolve, list(group))


def _resolve(answers: Answers) -> None:
    for future, outcome in answers:
        if future.done():
            continue
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)
