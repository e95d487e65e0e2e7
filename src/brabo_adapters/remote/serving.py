"""The runner: it dials a host, and serves it one project of this machine."""

import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NoReturn

import anyio
from attrs import define, evolve

from brabo_adapters import fastjson
from brabo_adapters.files.local import LocalFiles
from brabo_adapters.git.local_host import LocalGitHost
from brabo_adapters.git.repository import GitRepository
from brabo_adapters.remote.channel import Channel, Closed, Socket, parse
from brabo_adapters.remote.codec import Codec, decode_error
from brabo_adapters.remote.dialling import Address
from brabo_adapters.remote.dispatch import Dispatcher
from brabo_adapters.remote.grounds import Grounds
from brabo_adapters.remote.guards import LocalWorkspaces, OwnSandboxes, vet
from brabo_adapters.remote.handshake import JOIN_SECONDS, PROTOCOL, Join, Welcome
from brabo_adapters.remote.mirror import LocalMirror
from brabo_adapters.remote.terminals import LocalTerminals
from brabo_core.errors import InfraError, Refusal
from brabo_core.ports.broker import Broker
from brabo_core.ports.git import GitHost
from brabo_core.ports.repository import RepositoryPaths
from brabo_core.ports.runner import Runner
from brabo_core.sandbox.capabilities import Capability

FIRST_RETRY_SECONDS = 0.25
LAST_RETRY_SECONDS = 30.0


async def serve(
    url: str,
    project: str,
    ticket: str,
    folder: Path,
    home: Path,
    *,
    broker: Broker | None = None,
    runner: Runner | None = None,
    git_host: Callable[[RepositoryPaths], GitHost] = LocalGitHost,
    terminal: bool = False,
    mirror: Path | None = None,
    on_status: Callable[[str], object] = lambda _: None,
) -> NoReturn:
    """Serve until cancelled, or until a join is refused. Once it has joined, a lost connection is dialled again.

    Args:
        home: Brabo's state folder on this machine. Worktrees go beside it.
        broker: Where commands run. Give this or `runner`, which runs them with no sandbox.
        terminal: Let the host open the person's shell.
        mirror: Let the host copy the project's files into this folder.
        on_status: Given a sentence for the person at each join and each loss.

    Raises:
        Refusal: The host's reason, or `invalid_url`, `insecure_url`, `invalid_project`, `folder_not_usable`,
            `other_folder`, `mirror_refused`, `sandbox_not_chosen`.
        InfraError: `no_sandbox`, or `host_unreachable` before the first join.
    """
    address, grounds = Address.of(url), Grounds.at(project, folder, home)
    if (broker is None) == (runner is None):
        raise Refusal("sandbox_not_chosen", "Give the runner either a broker or, for no sandbox, a local runner.")
    if broker and (problem := await broker.problem()):
        raise InfraError("no_sandbox", f"No sandbox: {problem}")
    if mirror:
        LocalMirror(grounds, mirror).destination()
    grounds.create()
    host = git_host(grounds.repository)
    sandboxes = OwnSandboxes(broker, grounds) if broker else None
    adapters: dict[str, object] = {
        "repository": GitRepository(grounds.repository),
        "git_host": host,
        "files": LocalFiles(),
        "workspaces": LocalWorkspaces(),
        **({"broker": sandboxes} if sandboxes else {"runner": runner}),
    }
    offers = {Capability.EXEC: True, Capability.WORKSPACE: True, Capability.PTY: terminal, Capability.MIRROR: mirror}
    declared = [capability for capability, offered in offers.items() if offered]
    sandboxing = broker.capabilities if broker else None
    join = Join(PROTOCOL, project, ticket, str(grounds.folder), sandboxing, host.remote, declared)
    await _Service(address, grounds, join, adapters, sandboxes, mirror, on_status).run()


@define
class _Service:
    address: Address
    grounds: Grounds
    join: Join
    adapters: dict[str, object]
    sandboxes: OwnSandboxes | None
    mirror: Path | None
    on_status: Callable[[str], object]
    joined: bool = False

    async def run(self) -> NoReturn:
        delay = FIRST_RETRY_SECONDS
        try:
            while True:
                began = anyio.current_time()
                problem = await self._connect()
                if anyio.current_time() - began > LAST_RETRY_SECONDS:
                    delay = FIRST_RETRY_SECONDS
                self.on_status(f"{problem} Dialling again.")
                await anyio.sleep(random.uniform(delay / 2, delay))
                delay = min(2 * delay, LAST_RETRY_SECONDS)
        finally:
            # A runner that never joined must leave alone the sandboxes of the one that did.
            if self.sandboxes and self.joined:
                await self.sandboxes.stop_all()

    async def _connect(self) -> str:
        """Serve one connection, and say how it ended."""
        try:
            async with self.address.dial() as socket:
                await self._serve(socket, await self._join(socket))
        except InfraError as error:
            if not self.joined:
                raise
            return error.message
        return f"The connection to {self.address.host} was lost."

    async def _join(self, socket: Socket) -> Welcome:
        try:
            with anyio.fail_after(JOIN_SECONDS):
                await socket.send(fastjson.dumps(Codec().encode(self.join, Join)))
                reply = parse(await socket.receive())
        except (Closed, TimeoutError):
            raise self.address.unreachable("the join got no reply") from None
        if "refused" in reply:
            reason = decode_error(reply["refused"])
            raise Refusal(reason.code, "".join(filter(str.isprintable, reason.message)))
        welcome: Welcome = Codec().decode(reply.get("welcome"), Welcome)
        self.join = evolve(self.join, ticket=welcome.ticket)
        if not self.joined:
            self.grounds.record()
        self.joined = True
        self.on_status(f"Serving {self.grounds.folder} to {self.address.host} as {self.grounds.project}.")
        return welcome

    async def _serve(self, socket: Socket, welcome: Welcome) -> None:
        grounds, terminals = self.grounds, LocalTerminals(self.grounds.folder)
        adapters = self.adapters | {"terminals": terminals}
        hidden = [*grounds.own, grounds.folder]
        if self.mirror:
            adapters["mirror"] = LocalMirror(grounds, self.mirror, welcome.mirror)
            hidden.append(self.mirror.resolve())
        # From what was declared, so that a host cannot grant itself more.
        granted = [capability for capability in self.join.capabilities if capability in welcome.capabilities]
        channel = Channel(socket, welcome.ping_seconds)
        try:
            await Dispatcher(channel, Codec(grounds.roots), adapters, granted, partial(vet, grounds, hidden)).run()
        finally:
            await terminals.close_all()
