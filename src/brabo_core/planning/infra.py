"""What Infra is handed, and how the deliverable is run."""

import re
from collections.abc import Sequence
from typing import ClassVar, Literal

from attrs import field

from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.planning.ids import checked_text
from brabo_core.ports.broker import Service
from brabo_core.turn.language import fill_in_remark, run_heading
from brabo_core.turn.prose import Prose
from brabo_core.values import define, frozen

MAX_RUN_COMMAND_CHARACTERS = 300
MAX_URLS = 5
MAX_SERVICES = 6
MAX_LABEL_CHARACTERS = 60
_LOOPBACK_URL = re.compile(r"http://(localhost|127\.0\.0\.1):\d{1,5}(/[\w\-./?=&#%]*)?", re.ASCII)


@frozen
class Route:
    module: str
    image: str


@frozen
class ModuleRouting(Event):
    type: ClassVar = "artifact.module_routing"
    routes: tuple[Route, ...]
    notes: str


@frozen
class InfraFile:
    path: str
    content: str


@frozen
class WorkflowsWritten(Event):
    type: ClassVar = "infra.workflows_written"
    files: tuple[InfraFile, ...]


@frozen
class RunUrl:
    """An address of the running product.

    Attributes:
        kind: api_docs is only the page /docs, which the developers serve.
    """

    label: Prose
    url: str
    kind: Literal["web", "api_docs"]


@frozen
class App:
    """How the sandbox starts the product, from the repository's root and after setup.

    Attributes:
        command: One line, with no Docker in it. It gets PORT and APP_PORT.
        port: The one that it listens on, from 1024.
    """

    command: str
    port: int


@frozen
class Run:
    """How a person runs the product.

    Attributes:
        command: One line, such as `docker compose up --build`.
        urls: 1 to 5, each on http://localhost:PORT.
        env_example: Whether .env.example must be copied to .env first.
        app: For a product that serves HTTP.
        qa_services: Up to 6, for the tests.
    """

    command: str
    urls: tuple[RunUrl, ...]
    env_example: bool
    app: App | None = None
    qa_services: tuple[Service, ...] = ()

    @property
    def published_port(self) -> int:
        return int(re.findall(r":(\d+)", self.urls[0].url)[0])


@frozen
class RunInstructions(Event):
    """Declared by Infra; nothing has run it on the reader's machine."""

    type: ClassVar = "artifact.run_instructions"
    version: int
    run: Run
    pull_request: int


@define
class Infra:
    routing: ModuleRouting | None = None
    workflows: tuple[InfraFile, ...] = ()
    declared: list[RunInstructions] = field(factory=list)
    versions: int = 0

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case ModuleRouting():
                self.routing = event
            case WorkflowsWritten():
                self.workflows = event.files
            case RunInstructions():
                self.declared, self.versions = [*self.declared, event], event.version

    @property
    def instructions(self) -> RunInstructions | None:
        return self.declared[-1] if self.declared else None

    def withdraw(self, pull_request: int) -> None:
        self.declared = [each for each in self.declared if each.pull_request != pull_request]

    def declare(self, run: Run, pull_request: int) -> RunInstructions:
        return RunInstructions(self.versions + 1, run, pull_request)


def check_run(run: Run, paths: Sequence[str]) -> None:
    if "\n" in checked_text(run.command, "run.command", MAX_RUN_COMMAND_CHARACTERS):
        raise Refusal("invalid_run", "run.command must be one line.")
    if not 0 < len(run.urls) <= MAX_URLS:
        raise Refusal("invalid_run", f"run.urls takes 1 to {MAX_URLS} items.")
    for each in run.urls:
        checked_text(each.label, "label of a run.urls item", MAX_LABEL_CHARACTERS)
        if not _LOOPBACK_URL.fullmatch(each.url):
            raise Refusal("invalid_run", "Each of run.urls must be http://localhost:PORT or http://127.0.0.1:PORT.")
        if each.kind == "api_docs" and not each.url.endswith("/docs"):
            raise Refusal("invalid_run", "An api_docs item of run.urls must end in /docs.")
    if not 0 < run.published_port < 65536 or (run.app and not 1024 <= run.app.port < 65536):
        raise Refusal("invalid_run", "A port is at most 65535, and run.app.port at least 1024.")
    if run.app and "\n" in checked_text(run.app.command, "run.app.command", MAX_RUN_COMMAND_CHARACTERS):
        raise Refusal("invalid_run", "run.app.command must be one line.")
    if len({service.name for service in run.qa_services[:MAX_SERVICES]}) < len(run.qa_services):
        raise Refusal("invalid_run", f"run.qa_services takes up to {MAX_SERVICES} items, each with a name of its own.")
    for service in run.qa_services:
        _check_service(service)
    if run.env_example and ".env.example" not in paths:
        raise Refusal("invalid_run", "run.env_example is true, so the files must include .env.example.")


def _check_service(service: Service) -> None:
    variables = [f"{name}={value}" for name, value in service.env.items()]
    rules = {
        "a name of up to 32 lower-case letters, digits or -": re.fullmatch(r"[a-z][a-z0-9-]{0,31}", service.name),
        "an image pinned by @sha256 digest": re.fullmatch(r"[a-z0-9][\w./:-]*@sha256:[0-9a-f]{64}", service.image),
        "up to 20 one-line variables": len(variables) <= 20
        and all(re.fullmatch(r"[A-Za-z_]\w*=[^\0\r\n]{0,1000}", each) for each in variables),
        "up to 3 absolute tmpfs paths": len(service.tmpfs) <= 3
        and all(re.fullmatch(r"(/[\w.-]+)+", path) for path in service.tmpfs),
    }
    if broken := [rule for rule, holds in rules.items() if not holds]:
        raise Refusal("invalid_run", f"Each of run.qa_services takes {broken[0]}.")


def run_section(run: Run, language: str | None) -> str:
    commands = [f"cp .env.example .env  # {fill_in_remark(language)}"] * run.env_example + [run.command.strip()]
    links = [f"- {' '.join(each.label.split())}: {each.url}" for each in run.urls]
    return "\n".join([f"## {run_heading(language)}", "", *(f"    {line}" for line in commands), "", *links, ""])


def with_run_section(readme: str, run: Run, language: str | None) -> str:
    """The README with its how-to-run section replaced or added, and the rest as it was."""
    section = run_section(run, language).replace("\n", newline := "\r\n" if "\r\n" in readme else "\n")
    # A `# comment` inside a code fence is no heading.
    outside_fences = re.sub(r"(?ms)^(```|~~~).*?^\1", lambda fence: " " * len(fence[0]), readme)
    old = re.search(rf"(?ms)^## {re.escape(run_heading(language))}[ \t]*\r?$.*?(?=^#{{1,2}} |\Z)", outside_fences)
    before, after = (readme[: old.start()], readme[old.end() :]) if old else (readme, "")
    return (before.rstrip() + newline * 2 if before.strip() else "") + section + (after and newline + after)


INFRA_EVENTS = (ModuleRouting, WorkflowsWritten, RunInstructions)
