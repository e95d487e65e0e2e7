"""The broker. All its state is in Docker, so every process sees the same sandboxes."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

import anyio

from brabo_adapters.brokers.docker import scripts
from brabo_adapters.brokers.docker.bodies import SANDBOX, check_spec, container_name, sandbox_body
from brabo_adapters.brokers.docker.containers import Containers, is_running, matches
from brabo_adapters.brokers.docker.engine import PING_SECONDS, Engine
from brabo_adapters.brokers.docker.execs import Execs
from brabo_adapters.brokers.docker.images import ensure_image
from brabo_adapters.brokers.docker.services import start_services
from brabo_adapters.brokers.spec import check_places, create_folders, no_sandbox
from brabo_adapters.runners.process import prepare
from brabo_core.errors import InfraError
from brabo_core.ports.broker import BrokerCapabilities, SandboxSpec, SandboxState
from brabo_core.ports.runner import Command, CommandResult


class DockerBroker:
    """`host` stands in for `DOCKER_HOST`."""

    capabilities = BrokerCapabilities(images=True, resource_limits=True, services=True, ports=True)

    def __init__(self, host: str | None = None) -> None:
        env = {name: value for name, value in os.environ.items() if name.startswith("DOCKER_")}
        self._engine = Engine(env | {"DOCKER_HOST": host} if host else env)
        self._containers = Containers(self._engine)
        self._locks: WeakValueDictionary[tuple[str, str], anyio.Lock] = WeakValueDictionary()

    async def problem(self) -> str | None:
        try:
            await self._engine.negotiate(PING_SECONDS)
        except InfraError as error:
            return error.message
        return None

    async def start(self, spec: SandboxSpec) -> None:
        check_spec(spec)
        async with self._lock("sandbox", spec.name):
            # The images come first, so that a failed pull leaves the old sandbox as it was.
            references = dict.fromkeys((spec.image, *(service.image for service in spec.services)))
            images = {reference: await ensure_image(self._engine, reference) for reference in references}
            daemon = await self._engine.call("GET", "/info")
            create_folders(spec.folders)
            name, body = container_name(spec.name), sandbox_body(spec, daemon)
            found = await self._containers.find(name)
            kept = is_running(found) and matches(found, body)
            if not matches(found, body):
                await self._containers.remove_services(spec.name)
            try:
                sandbox = await self._containers.ensure(name, body)
                execs = Execs(self._engine, spec.name, sandbox["Id"])
                if not kept:
                    await _check_shell(execs, spec.image)
                await start_services(execs, spec, images, sandbox, daemon)
            except BaseException:
                if not kept:
                    with anyio.CancelScope(shield=True), suppress(InfraError):
                        await self._remove(spec.name)
                raise

    async def stop(self, name: str) -> None:
        async with self._lock("sandbox", name):
            if container := await self._containers.find(container_name(name)):
                await self._containers.stop(container["Id"])
            await self._containers.remove_services(name)

    async def remove(self, name: str) -> None:
        async with self._lock("sandbox", name):
            await self._remove(name)

    async def inspect(self, name: str) -> SandboxState:
        if (container := await self._containers.find(container_name(name))) is None:
            return SandboxState.ABSENT
        return SandboxState.RUNNING if is_running(container) else SandboxState.STOPPED

    async def names(self, prefix: str) -> Sequence[str]:
        # Services count, so that one whose sandbox was removed from outside can still be swept.
        names = {container["Labels"][SANDBOX] for container in await self._containers.labelled(SANDBOX)}
        return sorted(name for name in names if name.startswith(prefix))

    async def run(self, name: str, command: Command) -> CommandResult:
        return await (await self._ready_for(name, command)).run(command)

    async def restart_app(self, name: str, command: Command) -> int | None:
        async with self._lock("app", name):
            return await (await self._ready_for(name, command)).restart_app(command)

    async def _ready_for(self, name: str, command: Command) -> Execs:
        try:
            container = await self._containers.find(container_name(name))
        except InfraError as error:
            raise InfraError("no_sandbox", f"Nothing was run. {error.message}") from error
        if container is None or not is_running(container):
            raise no_sandbox(name)
        mounts = container["HostConfig"].get("Mounts") or ()
        check_places(command, tuple(Path(mount["Target"]) for mount in mounts if not mount.get("ReadOnly")))
        prepare(command)
        return Execs(self._engine, name, container["Id"])

    async def _remove(self, name: str) -> None:
        await self._containers.remove_services(name)
        if container := await self._containers.find(container_name(name)):
            await self._containers.remove(container["Id"])

    def _lock(self, purpose: str, name: str) -> anyio.Lock:
        return self._locks.setdefault((purpose, name), anyio.Lock())


async def _check_shell(execs: Execs, image: str) -> None:
    try:
        await execs.ask(scripts.SWEEP, scripts.new_mark())
    except InfraError as error:
        if error.code == "docker_unreachable":
            raise
        fix = f"Choose an image that has {scripts.SH} and is built for this processor."
        raise InfraError("sandbox_failed", f"No command can run in {image}. {error.message} {fix}") from error
