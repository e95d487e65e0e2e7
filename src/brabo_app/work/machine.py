"""The ports that touch a project's files: on this machine, or on the one that its runner dials in from."""

from pathlib import Path
from typing import TYPE_CHECKING, Self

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
from brabo_core.values import frozen

if TYPE_CHECKING:
    from brabo_app.wiring import Adapters


@frozen
class Machine:
    repository: Repository
    host: GitHost
    files: Files
    runner: Runner | None
    _broker: Broker | None
    link: RunnerLink | None = None

    @classmethod
    def wire(cls, adapters: "Adapters", places: Places) -> Self:
        settings, paths = places.settings, places.repository
        if settings.sandbox == RUNNER:
            link = adapters.registry().runner_hub.link(places.project, places.folder, places.work)
            return cls(link.repository, link.git_host, link.files, link.runner, link.broker, link)
        host = adapters.git_host(settings.git_host, paths, Remote(settings.git_remote, settings.git_token))
        runner, broker = adapters.runner(settings.sandbox), adapters.broker(settings.sandbox)
        return cls(adapters.repository(paths), host, adapters.files(), runner, broker)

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
