"""Brabo's containers. One without its label is never found, and so never touched."""

import json

import anyio

from brabo_adapters.brokers.docker.bodies import DIGEST, MANAGED, SANDBOX, SERVICE
from brabo_adapters.brokers.docker.engine import CONTROL_SECONDS, Engine, Json
from brabo_core.errors import InfraError

_PAUSE_SECONDS = 0.05


def is_running(container: Json | None) -> bool:
    return container is not None and container["State"]["Status"] == "running"


def matches(container: Json | None, body: Json) -> bool:
    """Whether it was created from this body, and can be kept."""
    return (
        container is not None
        and container["Config"]["Labels"].get(DIGEST) == body["Labels"][DIGEST]
        and container["State"]["Status"] in ("created", "running", "exited")
    )


class Containers:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def find(self, name_or_id: str) -> Json | None:
        container = await self._inspect(name_or_id)
        return container if container and _is_ours(container) else None

    async def labelled(self, *labels: str) -> list[Json]:
        filters = json.dumps({"label": [f"{MANAGED}=true", *labels]})
        return list(await self._engine.call("GET", "/containers/json", all="1", filters=filters))

    async def ensure(self, name: str, body: Json) -> Json:
        """Keep it, restart it or replace it. Another process may be doing the same."""
        with anyio.move_on_after(3 * CONTROL_SECONDS):
            while True:
                container = await self._inspect(name)
                if container is None:
                    await self._create(name, body)
                elif not _is_ours(container):
                    raise InfraError("sandbox_failed", f"A container that is not Brabo's is called {name}: rename it.")
                elif not matches(container, body):
                    await self.remove(container["Id"])
                elif is_running(container):
                    return container
                else:
                    await self._engine.call("POST", f"/containers/{container['Id']}/start", unless=[404, 409])
                    if started := await self._inspect(container["Id"]):
                        return started
        raise InfraError("sandbox_failed", f"Docker did not start {name} in {3 * CONTROL_SECONDS:g} s.")

    async def stop(self, identifier: str) -> None:
        await self._engine.call("POST", f"/containers/{identifier}/stop", unless=[404], t="0")

    async def remove(self, identifier: str) -> None:
        with anyio.move_on_after(CONTROL_SECONDS):
            # A conflict means that someone else is removing it.
            while (
                await self._engine.call("DELETE", f"/containers/{identifier}", unless=[404, 409], force="1", v="1")
                is None
            ):
                if await self._inspect(identifier) is None:
                    break
                await anyio.sleep(_PAUSE_SECONDS)
            return
        raise InfraError("sandbox_failed", f"Docker did not remove {identifier[:12]} in {CONTROL_SECONDS:g} s.")

    async def remove_services(self, sandbox: str) -> None:
        for service in await self.labelled(f"{SANDBOX}={sandbox}", SERVICE):
            await self.remove(service["Id"])

    async def _create(self, name: str, body: Json) -> None:
        if await self._engine.call("POST", "/containers/create", body, unless=[409], name=name) is None:
            await anyio.sleep(_PAUSE_SECONDS)

    async def _inspect(self, name_or_id: str) -> Json | None:
        container: Json | None = await self._engine.call("GET", f"/containers/{name_or_id}/json", unless=[404])
        return container


def _is_ours(container: Json) -> bool:
    return (container["Config"].get("Labels") or {}).get(MANAGED) == "true"
