"""The commands that only read a project."""

import json
import time

import click

from brabo_app.cli.base import command, dir_option, json_option, open_brabo, say, say_json


@command
@dir_option
@json_option
async def status(folder: str, as_json: bool) -> None:
    """Show the stage, the tasks and the spend."""
    from brabo_app.cli import text

    async with open_brabo() as brabo:
        view = await brabo.project(folder).status()
    say_json(view) if as_json else say(text.status(view, folder))


@command
@dir_option
@json_option
async def inbox(folder: str, as_json: bool) -> None:
    """List what waits for you."""
    from brabo_app.cli import text

    async with open_brabo() as brabo:
        items = await brabo.project(folder).inbox()
    say_json(items) if as_json else say(text.inbox(items, folder))


@command
@dir_option
@json_option
async def backlog(folder: str, as_json: bool) -> None:
    """Show the epics, stories and tasks, which rules they cover, and the decisions."""
    from brabo_app.cli import text

    async with open_brabo() as brabo:
        view = await brabo.project(folder).backlog()
    say_json(view) if as_json else say(text.backlog(view))


@command
@dir_option
@json_option
async def cost(folder: str, as_json: bool) -> None:
    """Show the spend by agent, task and model."""
    from brabo_app.cli import text

    async with open_brabo() as brabo:
        report = await brabo.project(folder).cost()
    say_json(report) if as_json else say(text.cost(report))


@command
@click.option("--all", "ended", is_flag=True, help="The merged and closed ones too.")
@dir_option
@json_option
async def prs(ended: bool, folder: str, as_json: bool) -> None:
    """List the open pull requests, and where each stands."""
    from brabo_app.cli import text

    async with open_brabo() as brabo:
        views = await brabo.project(folder).pull_requests(ended=ended)
    say_json(views) if as_json else say(text.pull_requests(views))


@command
@click.argument("task")
@dir_option
@json_option
async def diff(task: str, folder: str, as_json: bool) -> None:
    """Show the diff of a pull request, by its number or its task's id."""
    async with open_brabo() as brabo:
        patch = await brabo.project(folder).diff(task)
    say_json({"diff": patch}) if as_json else say(patch.removesuffix("\n"))


@command
@dir_option
@json_option
@click.option("--type", "types", multiple=True, metavar="TYPE", help="Only events of this type. May be repeated.")
@click.option("--after", type=click.IntRange(0, 2**62), default=0, metavar="POSITION", help="Only later events.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing events as they are written.")
async def log(folder: str, as_json: bool, types: tuple[str, ...], after: int, follow: bool) -> None:
    """Print the project's events, one a line."""
    from brabo_core.text import shorten

    async with open_brabo() as brabo:
        async for entry in brabo.project(folder).log(after=after, types=types or None, follow=follow):
            if as_json:
                print(entry.to_line(), flush=follow)
            else:
                given = {name: value for name, value in entry.to_json()["data"].items() if value}
                data = json.dumps(given, ensure_ascii=False)
                at = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.at))
                say(f"{entry.position:>5} {at} {entry.actor:<13} {entry.event.type:<24} {shorten(data, 160)}")


COMMANDS = (status, inbox, backlog, cost, prs, diff, log)
