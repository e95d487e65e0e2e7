"""The host's end of one runner's connection: the calls that wait for their replies."""

from itertools import count
from typing import Any

import anyio
from attrs import define, field

from brabo_adapters.remote.channel import Channel, Closed, Message
from brabo_adapters.remote.codec import decode_error
from brabo_adapters.remote.methods import Method
from brabo_core.errors import InfraError
from brabo_core.ports.remote import RunnerInfo
from brabo_core.sandbox.capabilities import require

CANCEL_SECONDS = 10.0


@define
class _Call:
    ended: anyio.Event = field(factory=anyio.Event)
    reply: Message | None = None


class Connection:
    def __init__(self, channel: Channel, info: RunnerInfo) -> None:
        self.channel = channel
        self.info = info
        self.open = True
        self.left = anyio.Event()
        """Set once the host has been told, and another runner may join."""
        self._numbers = count()
        self._calls: dict[int, _Call] = {}

    async def run(self) -> None:
        try:
            await self.channel.run(self._settle)
        finally:
            self.end()

    def end(self) -> None:
        self.open = False
        for call in self._calls.values():
            call.ended.set()

    async def call(self, method: Method, arguments: Message) -> Any:
        require(self.info.capabilities, method.needs)
        await anyio.lowlevel.checkpoint_if_cancelled()
        reply = await self._exchange({"call": str(method), "arguments": arguments}) if self.open else None
        if reply is None:
            raise InfraError(
                "runner_disconnected",
                f"The runner's connection was lost during {method}, which may have taken effect and is not sent again.",
            )
        if "error" in reply:
            raise decode_error(reply["error"])
        return reply.get("result")

    async def _exchange(self, request: Message) -> Message | None:
        number = next(self._numbers)
        self.channel.post({"id": number, **request})
        call = self._calls[number] = _Call()
        try:
            await call.ended.wait()
        except anyio.get_cancelled_exc_class():
            # As with a local adapter, a command's processes have ended by the time its cancellation returns.
            self.channel.post({"id": number, "cancel": True})
            with anyio.move_on_after(CANCEL_SECONDS, shield=True):
                await call.ended.wait()
            raise
        finally:
            del self._calls[number]
        return call.reply

    def _settle(self, reply: Message) -> None:
        if not isinstance(number := reply.get("id"), int):
            raise Closed
        if call := self._calls.get(number):
            call.reply = reply
            call.ended.set()
