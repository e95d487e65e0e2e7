"""The runner's end of one connection: each call in a task of its own, all ended when the connection is."""

import logging
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import anyio
from anyio.abc import TaskGroup
from attrs import define, field

from brabo_adapters.remote.channel import Channel, Closed, Message
from brabo_adapters.remote.codec import Codec, encode_error, misunderstood
from brabo_adapters.remote.methods import method
from brabo_core.errors import BraboError, InfraError, Refusal
from brabo_core.sandbox.capabilities import Capability, require
from brabo_core.text import shorten

MAX_CALLS = 1024

_log = logging.getLogger("brabo.runner")


@define
class Dispatcher:
    _channel: Channel
    _codec: Codec
    _adapters: Mapping[str, object]
    _granted: Collection[Capability]
    _vet: Callable[[Any], Any]
    _running: dict[int, anyio.CancelScope] = field(factory=dict)

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            await self._channel.run(partial(self._take, tasks))
            tasks.cancel_scope.cancel()

    def _take(self, tasks: TaskGroup, message: Message) -> None:
        match message:
            case {"id": int(number), "cancel": True}:
                if scope := self._running.get(number):
                    scope.cancel()
            case {"id": int(number), "call": str(call), "arguments": dict(arguments)} if number not in self._running:
                self._running[number] = anyio.CancelScope()
                tasks.start_soon(self._answer, number, call, arguments)
            case _:
                raise Closed

    async def _answer(self, number: int, call: str, arguments: Message) -> None:
        try:
            result = None
            with self._running[number]:
                result = await self._perform(call, arguments)
            self._channel.post({"id": number, "result": result})
        except Exception as error:
            if not isinstance(error, BraboError):
                _log.exception("%s failed on the runner.", call)
                error = InfraError("runner_failed", f"{call} failed on the runner: {shorten(repr(error), 300)}.")
            self._channel.post({"id": number, "error": encode_error(error)})
        finally:
            del self._running[number]

    async def _perform(self, call: str, arguments: Message) -> Any:
        await anyio.lowlevel.checkpoint_if_cancelled()
        if len(self._running) > MAX_CALLS:
            raise InfraError("runner_busy", f"The runner has {MAX_CALLS} calls under way; let some end first.")
        called = method(call)
        require(self._granted, called.needs)
        if called.port not in self._adapters:
            raise _not_chosen(called.port)
        try:
            bound = called.bind(**arguments)
        except TypeError:
            raise misunderstood() from None
        for name, value in arguments.items():
            bound.arguments[name] = self._vet(self._codec.decode(value, called.types[name]))
        result = await getattr(self._adapters[called.port], called.name)(*bound.args, **bound.kwargs)
        return self._codec.encode(result, called.types["return"])


def _not_chosen(port: str) -> BraboError:
    if port == "broker":
        return InfraError("no_sandbox", "The runner was started with no sandbox, so nothing was run in one.")
    return Refusal("sandbox_required", "The runner runs commands only in its sandbox.")
