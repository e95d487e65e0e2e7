"""A project's sandbox: frozen when it is created, and changed only by the person."""

from typing import ClassVar, Literal

from attrs import evolve, field

from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.flow.events import RunStarted
from brabo_core.planning.architecture import ProjectImage
from brabo_core.ports.broker import Network, Resources
from brabo_core.sandbox.runners import RUNNER, RunnerJoined, RunnerLeft
from brabo_core.values import define, frozen

APP_RESTART_DELAY = 20.0


@frozen
class SandboxStarted(Event):
    type: ClassVar = "sandbox.started"
    image: str
    image_version: int
    """The latest decision that it has been held against, which is not always the one that it has."""
    network: Network
    refused: bool = False
    """The person has said no to the network, so it is not asked for again."""
    resources: Resources = field(factory=Resources)
    runs_app: bool = False
    """Its broker can keep an app running."""
    unconfined: bool = False
    """The person runs commands with no sandbox, so none of this binds them."""
    ignored: tuple[str, ...] = ()
    """Which of `image` and `resources` its broker cannot apply."""


@frozen
class SandboxStopped(Event):
    type: ClassVar = "sandbox.stopped"
    removed: bool = False


@frozen
class SandboxWanted(Event):
    """The person asks for it again. One that was only stopped comes back as it was."""

    type: ClassVar = "sandbox.wanted"


@frozen
class OrphansRemoved(Event):
    type: ClassVar = "sandbox.orphans_removed"
    names: tuple[str, ...]


@frozen
class AppRestarted(Event):
    """A closed list of outcomes, and never the app's output, which may hold secrets."""

    type: ClassVar = "app.restart"
    outcome: Literal[
        "running", "no_app", "unsupported", "no_network", "denied", "setup_failed", "app_exited", "no_sandbox",
        "start_failed",
    ]  # fmt: skip
    exit_code: int | None = None
    changes: int = 0
    """`Site.app_changes` when it began."""


@define
class Site:
    """Where the project's commands run."""

    sandbox: SandboxStarted | None = None
    """The latest, whatever became of it."""
    state: Literal["none", "running", "stopped", "removed"] = "none"
    wanted: bool = True
    stops: int = 0
    """How often commands have lost their place. Each time ends the jobs that run them."""
    place: str = ""
    app_due_at: float = 0
    app_changes: int = 0
    app: AppRestarted | None = None

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case SandboxStarted():
                if self.app and self.sandbox and self.sandbox.network != event.network:
                    self._outdate_app(stamp.at)
                self.sandbox, self.state, self.wanted = event, "running", True
            case SandboxStopped():
                if self.app:
                    self._outdate_app(stamp.at)
                self.state, self.wanted, self.app = "removed" if event.removed else "stopped", False, None
                self.stops += 1
            case SandboxWanted():
                self.wanted = True
            case AppRestarted():
                self.app = event if self.running else None
                if event.changes >= self.app_changes:  # else the folder moved again while it was starting
                    self.app_due_at = 0
            case RunStarted() if event.sandbox != RUNNER:
                self._move(event.sandbox, stamp.at)
            case RunnerJoined():
                self._move(f"{RUNNER}, {'with' if event.sandboxed else 'without'} a sandbox", stamp.at)
            case RunnerLeft():
                self.stops += 1

    @property
    def running(self) -> bool:
        return self.state == "running"

    @property
    def serves(self) -> bool:
        return bool(self.app and self.app.outcome == "running")

    def folder_moved(self, at: float) -> None:
        """Merges in a burst make one restart."""
        if self.sandbox:
            self._outdate_app(at + APP_RESTART_DELAY * self.sandbox.runs_app)

    def _outdate_app(self, due_at: float) -> None:
        self.app_due_at, self.app_changes = min(self.app_due_at or due_at, due_at), self.app_changes + 1

    def _move(self, place: str, at: float) -> None:
        """In another place it must start again, where the image and the network may be new questions."""
        if self.running and self.place not in ("", place):
            self.state = "stopped"
            if self.app:
                self._outdate_app(at)
        self.place = place

    def needs_starting(self, decision: ProjectImage | None) -> bool:
        if not (decision and self.wanted):
            return False
        return not (self.running and self.sandbox) or (self.sandbox.image_version != decision.version)

    def start(self, decision: ProjectImage) -> SandboxStarted:
        """A new one takes the present decision. The network is the person's to grant, so it carries over."""
        fresh = SandboxStarted(decision.image, decision.version, Network.NONE, resources=decision.resources)
        if not self.sandbox:
            return fresh
        if self.state == "removed":
            granted = self.sandbox.network if decision.network is Network.EGRESS else Network.NONE
            return evolve(fresh, network=granted, refused=self.sandbox.refused)
        return evolve(self.sandbox, image_version=decision.version)

    def drift(self, decision: ProjectImage | None) -> list[str]:
        """By content and not by version, since electing the same image makes a new version."""
        if not (decision and self.sandbox) or self.state == "removed" or self.sandbox.unconfined:
            return []
        kept = ("image", "network", "resources") if not self.sandbox.refused else ("image", "resources")
        return [name for name in kept if getattr(self.sandbox, name) != getattr(decision, name)]

    def stop(self, *, remove: bool) -> SandboxStopped:
        if not (self.running or (remove and self.state == "stopped")):
            raise Refusal("sandbox_not_running", f"There is no sandbox to {'remove' if remove else 'stop'}.")
        return SandboxStopped(remove)

    def want(self, decision: ProjectImage | None) -> SandboxWanted:
        if decision is None:
            raise Refusal("no_image", "No image has been decided yet; the Architect chooses it.")
        if self.running:
            raise Refusal("sandbox_running", "The sandbox is running. To apply a new decision, recreate it.")
        return SandboxWanted()

    def set_network(self, granted: bool) -> SandboxStarted:
        if not (self.running and self.sandbox):
            raise Refusal("no_sandbox", "The sandbox is not running; you will be asked if it needs the network.")
        if self.sandbox.unconfined:
            raise Refusal("no_sandbox", "Commands run with no sandbox, so they have this machine's network.")
        return evolve(self.sandbox, network=Network.EGRESS if granted else Network.NONE, refused=not granted)


SITE_EVENTS = (SandboxStarted, SandboxStopped, SandboxWanted, OrphansRemoved, AppRestarted)
