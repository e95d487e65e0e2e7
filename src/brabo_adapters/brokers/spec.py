"""What every broker checks of a spec and of a command."""

from pathlib import Path

from brabo_adapters.brokers.mounts import within
from brabo_adapters.runners.process import failures_to_start
from brabo_core.errors import InfraError
from brabo_core.ports.runner import Command


def create_folders(folders: tuple[Path, ...]) -> None:
    with failures_to_start():
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)


def check_places(command: Command, folders: tuple[Path, ...]) -> None:
    for place in (command.folder.absolute(), command.home.absolute()):
        if ".." in place.parts or not any(within(place, folder.absolute()) for folder in folders):
            raise InfraError("command_not_started", f"{place} is outside the sandbox's folders.")


def no_sandbox(name: str) -> InfraError:
    return InfraError("no_sandbox", f"The sandbox {name} is not running, so nothing was run.")


def sandbox_stopped(name: str) -> InfraError:
    return InfraError("sandbox_stopped", f"The sandbox {name} was stopped while the command ran.")
