"""A sandbox of Linux namespaces, built afresh for each command."""

import json
import shutil
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import anyio
from anyio import to_thread
from attrs import define, field

from brabo_adapters.brokers.host_view import HostView
from brabo_adapters.brokers.mounts import Access, Route, mount_arguments, trace, within
from brabo_adapters.brokers.spec import check_places, create_folders, no_sandbox, sandbox_stopped
from brabo_adapters.runners.environment import command_environment
from brabo_adapters.runners.process import failures_to_start, pipe, prepare, run_process, shell_arguments
from brabo_core.errors import InfraError, Refusal
from brabo_core.ports.broker import BrokerCapabilities, Network, SandboxSpec, SandboxState
from brabo_core.ports.runner import Command, CommandResult
from brabo_core.text import shorten

_ISOLATION = (
    *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
    *("--proc", "/proc", "--dev", "/dev"),
    # The kernel's settings are guarded by owner, not by capability, so root could write them.
    *("--ro-bind", "/proc/sys", "/proc/sys"),
)
_PROBE_SECONDS = 20
_NOT_LINUX = "bubblewrap runs only on Linux: choose another sandbox, or the local runner."
_NOT_INSTALLED = "bubblewrap is not installed: install the package, as with `sudo apt install bubblewrap`."
_ALLOW_NAMESPACES = (
    "Allow user namespaces: set the sysctl user.max_user_namespaces above 0, give bwrap an AppArmor profile "
    "on Ubuntu 24.04 and later, or let this container create namespaces."
)


@define
class _Sandbox:
    spec: SandboxSpec
    view: HostView
    state: SandboxState = SandboxState.RUNNING
    running: dict[anyio.CancelScope, anyio.Event] = field(factory=dict)


class BubblewrapBroker:
    """Nothing runs between commands and nothing is kept on disk, so each process starts its own sandbox."""

    capabilities = BrokerCapabilities(images=False, resource_limits=False)

    def __init__(self) -> None:
        self._sandboxes: dict[str, _Sandbox] = {}

    async def problem(self) -> str | None:
        try:
            await _working_view(SandboxSpec("probe", "", Network.NONE))
        except InfraError as error:
            return error.message
        return None

    async def start(self, spec: SandboxSpec) -> None:
        if spec.services:
            raise _unsupported("run services")
        if spec.ports:
            raise _unsupported("publish ports")
        create_folders(spec.folders)
        if self._runs(spec):
            return
        view = await _working_view(spec)
        if not self._runs(spec):
            replaced = self._sandboxes.get(spec.name)
            self._sandboxes[spec.name] = _Sandbox(spec, view)
            await _end(replaced)

    async def stop(self, name: str) -> None:
        if sandbox := self._sandboxes.get(name):
            sandbox.state = SandboxState.STOPPED
            await _end(sandbox)

    async def remove(self, name: str) -> None:
        await _end(self._sandboxes.pop(name, None))

    async def inspect(self, name: str) -> SandboxState:
        return self._sandboxes[name].state if name in self._sandboxes else SandboxState.ABSENT

    async def names(self, prefix: str) -> Sequence[str]:
        return sorted(name for name in self._sandboxes if name.startswith(prefix))

    async def run(self, name: str, command: Command) -> CommandResult:
        sandbox = self._running(name)
        if sandbox is None:
            raise no_sandbox(name)
        with anyio.CancelScope() as scope:
            sandbox.running[scope] = anyio.Event()
            try:
                return await _run(sandbox, command)
            finally:
                sandbox.running.pop(scope).set()
        raise sandbox_stopped(name)

    async def restart_app(self, name: str, command: Command) -> int | None:
        raise _unsupported("keep an app running")

    def _running(self, name: str) -> _Sandbox | None:
        sandbox = self._sandboxes.get(name)
        return sandbox if sandbox and sandbox.state is SandboxState.RUNNING else None

    def _runs(self, spec: SandboxSpec) -> bool:
        sandbox = self._running(spec.name)
        return sandbox is not None and sandbox.spec == spec


def _unsupported(what: str) -> Refusal:
    return Refusal("unsupported", f"The bubblewrap sandbox cannot {what}. Choose the Docker sandbox for that.")


async def _end(sandbox: _Sandbox | None) -> None:
    running = dict(sandbox.running) if sandbox else {}
    for scope in running:
        scope.cancel()
    for ended in running.values():
        await ended.wait()


async def _view(hidden: Sequence[Path]) -> HostView:
    with failures_to_start():
        return await to_thread.run_sync(HostView, hidden)


async def _working_view(spec: SandboxSpec) -> HostView:
    """The view for a spec, once a command has really run in it."""
    if sys.platform != "linux":
        raise InfraError("sandbox_failed", _NOT_LINUX)
    view = await _view(spec.hidden)
    probe = Command("true", folder=Path("/tmp"), home=Path("/tmp"), timeout=_PROBE_SECONDS)
    result = await _bubblewrap(view, spec.network, probe, writable=())
    if result.exit_code != 0:
        raise _failure(result.output)
    return view


async def _run(sandbox: _Sandbox, command: Command) -> CommandResult:
    if sandbox.spec.folders:
        check_places(command, sandbox.spec.folders)
    prepare(command)
    with failures_to_start():
        writable = (trace(command.folder), trace(command.home))
    folders = [route.real for route in writable]
    for link in (link for route in writable for link in route.links):
        if any(within(link, folder) for folder in folders):
            raise InfraError("sandbox_failed", f"{link} is a symlink that a command could have made.")
    view = sandbox.view
    if any(map(view.draws_on, folders)):
        view = await _view([*sandbox.spec.hidden, *folders])
    return await _bubblewrap(view, sandbox.spec.network, command, writable)


async def _bubblewrap(view: HostView, network: Network, command: Command, writable: Sequence[Route]) -> CommandResult:
    program = shutil.which("bwrap", path=view.env["PATH"])
    if program is None:
        raise InfraError("sandbox_failed", _NOT_INSTALLED)
    access = view.access | {Path("/tmp"): Access.PRIVATE} | {route.real: Access.WRITE for route in writable}
    links = view.links | {link: target for route in writable for link, target in route.links.items()}
    arguments = [program, *_ISOLATION, *mount_arguments(access, links)]
    if network == Network.EGRESS:
        arguments.append("--share-net")
    # As arguments, so that a variable such as LD_PRELOAD does not act on bwrap itself, outside the sandbox.
    for name, value in command_environment(view.env, command).items():
        arguments += ["--setenv", name, value]
    arguments += ["--chdir", str(command.folder.absolute())]

    with pipe() as (reader, writer):

        @cache
        def status() -> dict[str, int]:
            lines = (reader.read() or b"").splitlines(keepends=True)
            reports = (json.loads(line) for line in lines if line.endswith(b"\n"))
            return {key: value for report in reports for key, value in report.items()}

        result = await run_process(
            [*arguments, "--json-status-fd", str(writer), *shell_arguments(command.script, view.env["PATH"])],
            folder=Path("/"),
            env={},
            timeout=command.timeout,
            pass_fds=[writer],
            init=lambda: status().get("child-pid"),
        )
        # bwrap reports an exit code only for a command that it did start.
        if result.exit_code is not None and "exit-code" not in status():
            raise _failure(result.output)
    return result


def _failure(output: str) -> InfraError:
    cause = shorten(" ".join(output.split()), 300).rstrip(".") or "it gave no reason"
    forbidden = any(sign in cause for sign in ("namespace", "uid map", "Operation not permitted"))
    fix = _ALLOW_NAMESPACES if forbidden else "Mend that, or choose another sandbox."
    return InfraError("sandbox_failed", f"bubblewrap could not run a sandbox ({cause}). {fix}")
