"""Running the project's own commands. They come from the log, out of the developers' reach."""

from pathlib import Path

from brabo_app.work.sandbox import Shell
from brabo_app.work.team import Team
from brabo_core.delivery.dependencies import REPORT_FOLDER, REPORT_PATH
from brabo_core.delivery.events import SuiteWaived
from brabo_core.delivery.execution import CommandsChosen, TrunkTested
from brabo_core.delivery.suite import SuiteResult, SuiteStatus
from brabo_core.delivery.suite_runs import NO_SUITE, beside_trunk, is_network_failure, judge_suite, setup_failed
from brabo_core.delivery.tasks import Task
from brabo_core.delivery.waivers import waiver_effect
from brabo_core.errors import InfraError, Refusal
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.ports.broker import Network
from brabo_core.ports.runner import CommandResult
from brabo_core.text import shorten


def checkout_name(task: Task) -> str:
    return f"qa-{task.id}"


async def set_up(team: Team, task: Task, worktree: Path) -> CommandResult | None:
    if not (script := _commands(team).setup):
        return None
    async with (
        team.effects.perform(f"{task.id} setup", Effect(ActionKind.TERMINAL, script, task=task.id)),
        team.sandbox.instance(f"dev-{task.id}", worktree) as shell,
    ):
        return await _set_up(team, shell)


async def run_suite(team: Team, task: Task, checkout: Path) -> SuiteResult:
    """Set up and test a fresh checkout, and if that is not green the trunk too, as one action."""
    commands = _commands(team)
    if not commands.test:
        return NO_SUITE
    script = f"{commands.setup}\n{commands.test}".strip()
    effect = Effect(ActionKind.TERMINAL, script, detail=f"On commit {task.commit[:10]}.", task=task.id)
    async with team.effects.perform(f"{task.id} suite", effect):
        if (result := await _test(team, checkout)).status is SuiteStatus.GREEN:
            return result
        return beside_trunk(result, await _test_trunk(team, task), existing=task.direct)


async def ask_for_waiver(team: Team, task: Task, result: SuiteResult) -> None:
    """Raise `Paused` while the person decides, and `Denied` if they want the tests mended."""
    key = f"{task.id} waiver {task.commit}"
    # A merge runs the suite again after the answer, and its output is never quite the same.
    asked = team.state.actions.by_key(key)
    effect = asked.effect if asked else waiver_effect(task, result)
    async with team.effects.perform(key, effect):
        await team.advance(task, SuiteWaived(task.id, task.commit))


async def _test_trunk(team: Team, task: Task) -> SuiteResult:
    head, name = await team.sync_trunk(), f"{checkout_name(task)}-trunk"
    if not ((tested := team.state.execution.trunk_tested) and tested.commit == head):
        tested = TrunkTested(head, await _test(team, (await team.repository.check_out(name, head)).path))
        await team.repository.remove(name)
        await team.log.record(tested)
    return tested.result


async def _test(team: Team, checkout: Path) -> SuiteResult:
    async with team.sandbox.instance(checkout.name, checkout, services=True) as shell:
        if _commands(team).setup and (prepared := await _set_up(team, shell)).exit_code != 0:
            return setup_failed(prepared)
        # The folder exists for runners that do not create it, and no report from before the run is ever read.
        script = f"rm -rf {REPORT_FOLDER} && mkdir {REPORT_FOLDER} || exit\n{_commands(team).test}"
        run = await shell(script, team.settings.suite_timeout)
    try:
        return judge_suite(run, team.read_report(await team.files.read(checkout, REPORT_PATH)))
    except Refusal as refusal:
        renamed = {"file_not_found": "no_report", "file_too_large": "report_too_large"}
        return judge_suite(run, None, renamed.get(refusal.code, refusal.code))


async def _set_up(team: Team, shell: Shell) -> CommandResult:
    run = await shell(_commands(team).setup, team.settings.suite_timeout)
    if is_network_failure(run):
        sandbox = team.state.site.sandbox
        if sandbox and sandbox.network is Network.NONE and team.sandbox.broker:
            cause = "the sandbox has none: grant it with `brabo network on`"
        else:
            cause = shorten(run.output.strip().splitlines()[-1], 200)
        raise InfraError("setup_network", f"The setup command could not reach the network; {cause}")
    return run


def _commands(team: Team) -> CommandsChosen:
    assert team.state.execution.commands, "no task is claimed without them"
    return team.state.execution.commands
