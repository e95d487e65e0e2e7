"""Running the plan's commands. They come from the log, out of the developers' reach."""

from pathlib import Path

from brabo_app.work.team import Team
from brabo_core.delivery.dependencies import REPORT_FOLDER, REPORT_PATH
from brabo_core.delivery.suite import SuiteResult, is_network_failure, judge_suite, setup_failed
from brabo_core.delivery.tasks import Task
from brabo_core.errors import InfraError, Refusal
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.ports.broker import Network
from brabo_core.ports.runner import CommandResult
from brabo_core.text import shorten


def checkout_name(task: Task) -> str:
    return f"qa-{task.id}"


async def set_up(team: Team, task: Task, folder: Path) -> CommandResult | None:
    assert team.state.plan
    if not (script := team.state.plan.setup_command):
        return None
    async with team.effects.perform(f"{task.id} setup", Effect(ActionKind.TERMINAL, script, task=task.id)):
        return await _set_up(team, script, folder)


async def run_suite(team: Team, task: Task, checkout: Path) -> SuiteResult:
    """Set up and test a fresh checkout, as one action."""
    assert team.state.plan
    setup, tests = team.state.plan.setup_command, team.state.plan.test_command
    effect = Effect(
        ActionKind.TERMINAL, f"{setup}\n{tests}".strip(), detail=f"On commit {task.commit[:10]}.", task=task.id
    )
    async with team.effects.perform(f"{task.id} suite", effect):
        if setup and (prepared := await _set_up(team, setup, checkout)).exit_code != 0:
            return setup_failed(prepared)
        # The folder exists for runners that do not create it, and no report from before the run is ever read.
        script = f"rm -rf {REPORT_FOLDER} && mkdir {REPORT_FOLDER} || exit\n{tests}"
        run = await team.sandbox.run(script, checkout, team.settings.suite_timeout)
    try:
        return judge_suite(run, team.read_report(await team.files.read(checkout, REPORT_PATH)))
    except Refusal as refusal:
        return judge_suite(run, None, "no_report" if refusal.code == "file_not_found" else refusal.code)


async def _set_up(team: Team, script: str, folder: Path) -> CommandResult:
    run = await team.sandbox.run(script, folder, team.settings.suite_timeout)
    if is_network_failure(run):
        closed = team.sandbox.broker and team.state.sandbox and team.state.sandbox.network is Network.NONE
        cause = (
            "the sandbox has none: grant it with `brabo network on`"
            if closed
            else shorten(run.output.strip().splitlines()[-1], 200)
        )
        raise InfraError("setup_network", f"The setup command could not reach the network; {cause}")
    return run
