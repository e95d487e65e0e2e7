"""`brabo run`, `brabo task` and `brabo demo`."""

import os
import re
from functools import partial
from typing import Any

import click

from brabo_app.cli.base import command, dir_option, open_brabo

_DOLLARS = click.FloatRange(0, min_open=True)
_LIKE_A_FILE = re.compile(r"-|\S+\.(?:md|markdown|txt|rst)", re.IGNORECASE)


@command
@click.argument("brief", required=False)
@click.option("--brief-file", type=click.File(encoding="utf-8-sig"), help="Read the brief from a file, or - for input.")
@dir_option
@click.option("--model", metavar="PROVIDER:MODEL", help="Such as anthropic:claude-sonnet-5-5 or ollama:qwen3.")
@click.option("--base-url", metavar="URL", help="The provider's address, when it is not the usual one.")
@click.option("--auto", is_flag=True, help="Accept suggestions and approve what the policy allows. Never merges.")
@click.option("--sandbox", metavar="NAME", help="docker, bubblewrap, or local: none, and each command asks.")
@click.option("--git-host", metavar="NAME", help="local (default), github, gitlab or gitea.")
@click.option("--git-remote", metavar="URL", help="The repository there, when it is not the folder's origin.")
@click.option("--trunk", metavar="BRANCH", help="The branch to merge into, when it is not the repository's default.")
@click.option("--language", metavar="CODE", help="The language of the replies, such as pt-BR.")
@click.option("--budget", "budget_usd", type=_DOLLARS, metavar="USD", help="A cap for the whole project.")
@click.option(
    "--task-budget", "task_budget_usd", type=_DOLLARS, metavar="USD", help="A cap for each task. [default: 0.50]"
)
@click.option(
    "--router", type=click.Choice(["auto", "on", "off"]), help="Whether Jev narrows the tools, on OpenRouter."
)
async def run(brief: str | None, brief_file: Any, folder: str, auto: bool, **settings: Any) -> int:
    """Take BRIEF to reviewed pull requests, or go on with the folder's project.

    The model, sandbox, git host, language and budgets are kept for the next run.
    """
    from brabo_app.cli.watching import watch_run

    brief = _brief(brief, brief_file, folder)
    async with open_brabo(**settings) as brabo:
        interactive = os.isatty(0) and os.isatty(1)
        project = brabo.project(folder)
        return await watch_run(project, partial(project.run, brief), folder, auto=auto, interactive=interactive)


@command
@click.argument("change", required=False)
@click.option("--test", metavar="COMMAND", help="Runs the tests, or none. [default: found in the repository]")
@click.option("--setup", metavar="COMMAND", help="Installs the dependencies inside the folder. It goes with --test.")
@click.option("--image", metavar="NAME:TAG", help="For Docker. [default: by the repository's language]")
async def task(
    change: str | None, test: str | None, setup: str | None, image: str | None, folder: str, auto: bool, **settings: Any
) -> int:
    """Make one CHANGE to an existing repository: a developer, the reviews and a pull request, with no planning.

    Your uncommitted work is never touched. `brabo run` goes on with it.
    """
    from brabo_app.cli.watching import watch_run

    if (change := _brief(change, settings.pop("brief_file"), folder)) is None:
        raise click.UsageError("Say what to change, as an argument or with --brief-file.")
    async with open_brabo(**settings) as brabo:
        project = brabo.project(folder)
        start = partial(project.task, change, test=test, setup=setup, image=image)
        return await watch_run(project, start, folder, auto=auto, interactive=os.isatty(0) and os.isatty(1))


task.params += [option for option in run.params if option.name != "brief"]


def _brief(argument: str | None, file: Any, folder: str) -> str | None:
    """A path given in its place would be sent to the model, and paid for, as the whole brief."""
    if argument is None:
        return _read_brief(file) if file else None
    if file:
        raise click.UsageError("Give the brief as an argument or with --brief-file, not both.")
    # Unlike pathlib's own, these do not raise on a text that is too long for a path.
    if os.path.isdir(argument):  # noqa: PTH112
        raise click.UsageError(f"{argument!r} is a folder: give it with --dir, and say in words what to do.")
    inside = os.path.join(folder, argument)  # noqa: PTH118
    if _LIKE_A_FILE.fullmatch(argument) or os.path.exists(argument) or os.path.isfile(inside):  # noqa: PTH110, PTH113
        raise click.UsageError(f"{argument!r} is a file's name: read it with --brief-file, or say in words what to do.")
    return argument


def _read_brief(file: Any) -> str:
    from brabo_core.errors import Refusal
    from brabo_core.flow.commands import MAX_BRIEF_CHARACTERS

    try:
        brief: str = file.read(MAX_BRIEF_CHARACTERS + 1)
        if "\0" in brief:
            raise ValueError
    except ValueError:
        raise Refusal("invalid_brief", f"{file.name} is not UTF-8 text; save it as UTF-8.") from None
    if len(brief) > MAX_BRIEF_CHARACTERS:
        raise Refusal("invalid_brief", f"{file.name} has over {MAX_BRIEF_CHARACTERS:,} characters, a brief's limit.")
    return brief


@command
@click.option("--dir", "folder", metavar="DIR", help="Where to build it. [default: a new temporary folder]")
async def demo(folder: str | None) -> int:
    """Watch the whole path with no key: the replies and your decisions are scripted, and the rest is real."""
    from brabo_app.cli.demo import show_demo

    return await show_demo(folder)


COMMANDS = (run, task, demo)
