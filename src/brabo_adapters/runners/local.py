"""Commands on the host, with no sandbox."""

from anyio import to_thread

from brabo_adapters.runners.environment import command_environment, host_environment
from brabo_adapters.runners.process import prepare, run_process, shell_arguments
from brabo_core.ports.runner import Command, CommandResult


class LocalRunner:
    """Keeps the host's keys out of the environment. A command can still do all that the person can."""

    async def run(self, command: Command) -> CommandResult:
        prepare(command)
        host = await to_thread.run_sync(host_environment)
        return await run_process(
            shell_arguments(command.script, host["PATH"]),
            folder=command.folder,
            env=command_environment(host, command),
            timeout=command.timeout,
        )
