"""The commands about a project's sandbox and its policy."""

from typing import TYPE_CHECKING

import click

from brabo_app.cli.base import DONE, FAILED, WAITING, command, dir_option, json_option, open_brabo, say, say_json

if TYPE_CHECKING:
    from brabo_app.views.sandbox import SandboxView

_STATES = {"none": "not started", "running": "ready for commands"}


@command
@click.argument("action", required=False, type=click.Choice(["start", "stop", "remove", "recreate", "restart-app"]))
@dir_option
@json_option
async def sandbox(action: str | None, folder: str, as_json: bool) -> int:
    """Show the sandbox, or change it. Only recreate applies a newer image decision."""
    async with open_brabo() as brabo:
        project = brabo.project(folder)
        await project.status()  # a folder with no project is refused
        if action in ("stop", "remove") or (
            action == "recreate" and (await project.sandbox()).state in ("running", "stopped")
        ):
            await project.stop_sandbox(remove=action != "stop")
        if action in ("start", "recreate"):
            await project.start_sandbox()
        view = await (project.restart_app() if action == "restart-app" else project.sandbox())
    say_json(view) if as_json else say(_described(view))
    if action in ("start", "recreate") and view.state != "running":
        click.echo("It has not started yet; `brabo status` shows what it waits for.", err=True)
        return WAITING
    return FAILED if action == "restart-app" and not view.app_urls else DONE


@command
@click.argument("state", type=click.Choice(["on", "off"]))
@dir_option
async def network(state: str, folder: str) -> None:
    """Grant or withdraw the sandbox's network."""
    async with open_brabo() as brabo:
        await brabo.project(folder).set_network(state == "on")
    say(f"The sandbox's network is {state}.")


@click.group(short_help="Ask what the policy would say of a command.")
def policy() -> None:
    """Ask what the policy would say of a command."""


@command
@click.argument("script", metavar="COMMAND")
@click.option("--agent", default="", metavar="NAME", help="With this agent's own lists, such as dev-api.")
@click.option("--sandbox", metavar="NAME", help="As if commands ran there, such as local.")
@dir_option
@json_option
async def check(script: str, agent: str, sandbox: str | None, folder: str, as_json: bool) -> int:
    """Explain the decision on COMMAND, and run nothing. It exits 0 for allow, 3 for ask and 1 for deny."""
    async with open_brabo(sandbox=sandbox) as brabo:
        judgement = await brabo.project(folder).check_command(script, agent=agent)
    auto = " --auto may approve it." if judgement.autopilot else ""
    say_json(judgement) if as_json else say(f"{judgement.verdict}: {judgement.reason}.{auto}")
    return {"allow": DONE, "ask": WAITING, "deny": FAILED}[judgement.verdict]


def _described(view: "SandboxView") -> str:
    from brabo_app.cli.text import table

    rows = [["Sandbox", f"{view.mode}, {_STATES.get(view.state, view.state)}"]]
    if (frozen := view.frozen) and frozen.unconfined and view.state == "running":
        rows += [["Commands", "run with no sandbox, as you and with your network"]]
    elif frozen and not frozen.unconfined:
        limits = frozen.resources
        limited = f"{limits.cpus:g} CPUs, {limits.memory_mib} MiB, {limits.pids} processes"
        rows += [
            ["Image", "none: this machine's tools, read-only" if "image" in frozen.ignored else frozen.image],
            ["Network", frozen.network],
            ["Resources", "not limited" if "resources" in frozen.ignored else limited],
        ]
    elif view.decision:
        asks = ", which is yours to grant" * (view.decision.network == "egress")
        rows += [["Decided", f"{view.decision.image}, with network {view.decision.network}{asks}"]]
    if view.outdated and view.decision:
        differs = f"The decision ({view.decision.image}) differs in {' and '.join(view.outdated)}"
        rows += [["Outdated", f"{differs}; `brabo sandbox recreate` applies it."]]
    if view.app:
        exited = "" if view.app.exit_code is None else f" ({view.app.exit_code})"
        rows += [["App", " ".join([view.app.outcome.replace("_", " ") + exited, *view.app_urls])]]
    if view.mode == "runner":
        rows += [["Runner", f"{view.runner.person}, in {view.runner.folder}" if view.runner else "not connected"]]
    return table(rows)


policy.add_command(check)
COMMANDS = (sandbox, network, policy)
