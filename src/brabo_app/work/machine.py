"""The ports that touch a project's files: on this machine, or on the one that its runner dials in from."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from brabo_app.settings import AUTO
from brabo_app.work.places import Places
from brabo_core.errors import InfraError
from brabo_core.ports.broker import Broker
from brabo_core.ports.files import Files
from brabo_core.ports.git import GitHost, Remote
from brabo_core.ports.remote import RunnerLink
from brabo_core.ports.repository import Repository
from brabo_core.ports.runner import Runner
from brabo_core.sandbox.runners import RUNNER

if TYPE_CHECKING:
    from brabo_app.wiring import Adapters


class Machine:
    """Each port is built when first used, so that a command which needs one does not import the others."""

    def __init__(self, adapters: "Adapters", places: Places) -> None:
        self._adapters, self._settings, self._paths = adapters, places.settings, places.repository
        self.link: RunnerLink | None = None
        if places.settings.sandbox == RUNNER:
            self.link = adapters.registry().runner_hub.link(places.project, places.folder, places.work)

    @cached_property
    def repository(self) -> Repository:
        return self.link.repository if self.link else self._adapters.repository(self._paths)

    @cached_property
    def host(self) -> GitHost:
        if self.link:
            return self.link.git_host
        remote = Remote(self._settings.git_remote, self._settings.git_token)
        return self._adapters.git_host(self._settings.git_host, self._paths, remote)

    @cached_property
    def files(self) -> Files:
        return self.link.files if self.link else self._adapters.files()

    @cached_property
    def runner(self) -> Runner | None:
        return self.link.runner if self.link else self._adapters.runner(self._settings.sandbox)

    @cached_property
    def _broker(self) -> Broker | None:
        return self.link.broker if self.link else self._adapters.broker(self._settings.sandbox)

    @property
    def broker(self) -> Broker | None:
        """None where the person has chosen to run commands with no sandbox. A runner that is away has not."""
        return None if self.link and self.link.info and not self.link.info.sandboxed else self._broker

    @property
    def reachable(self) -> bool:
        """A runner is connected to one process, and no other can use it."""
        return not self.link or self.link.info is not None

    async def make_folder(self, path: Path) -> None:
        if self.link:
            await self.link.create_workspace(path)
        else:
            path.mkdir(parents=True, exist_ok=True)


async def choose_sandbox(adapters: "Adapters", wanted: str) -> str:
    """By default Docker where it answers, else bubblewrap. Never the local runner, which is the person's choice."""
    if wanted != AUTO:
        return wanted
    docker = adapters.broker("docker")
    return "docker" if docker and not await docker.problem() else "bubblewrap"


async def check_broker(broker: Broker | None) -> None:
    if broker and (problem := await broker.problem()):
        choice = "Or choose to run commands on this machine, each after your approval, with --sandbox local."
        raise InfraError("no_sandbox", f"No sandbox: {problem.rstrip('.')}. {choice}")
