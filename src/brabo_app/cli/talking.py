"""Talking to the planning agents."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from brabo_app.cli.base import DONE, FAILED, WAITING, command, dir_option, open_brabo, say

if TYPE_CHECKING:
    from brabo_app.work.chats import ChatReply


@command
@click.argument("agent")
@click.argument("text", required=False)
@click.option("--attach", multiple=True, metavar="FILE", help="Send a file with the message. Up to four.")
@click.option("--no-wait", is_flag=True, help="Only queue the message.")
@dir_option
async def chat(agent: str, text: str | None, attach: tuple[str, ...], no_wait: bool, folder: str) -> int:
    """Talk to an active agent. With no TEXT, keep talking until an empty line.

    A message sent during a turn waits for that turn's end.
    """
    from brabo_app.agent.options import read_attachments

    code, files = DONE, read_attachments(attach)
    async with open_brabo() as brabo:
        project = brabo.project(folder)
        for message in _messages(text):
            if no_wait:
                await project.send(agent, message, attachments=files)
                say(f"Queued for {agent}.")
            else:
                code = _show(await project.chat(agent, message, attachments=files))
            files = ()
    return code


@command
@click.argument("agent")
@click.argument("text", required=False)
@click.option("--session", metavar="ID", help="Go on with an earlier consultation, such as c1.")
@click.option("--model", metavar="PROVIDER:MODEL")
@click.option("--base-url", metavar="URL")
@dir_option
async def consult(agent: str, text: str | None, session: str | None, folder: str, **settings: str | None) -> int:
    """Talk to any role in a session that changes nothing."""
    code = DONE
    async with open_brabo(**settings) as brabo:
        for message in _messages(text):
            reply = await brabo.project(folder).consult(agent, message, session=session)
            code, session = _show(reply), reply.session
    if session:
        click.echo(f"(--session {session} goes on with it)", err=True)
    return code


@command
@click.argument("agent")
@dir_option
async def continue_(agent: str, folder: str) -> int:
    """Go on with an agent's turn that hit a cap, failed or was stopped."""
    async with open_brabo() as brabo:
        return _show(await brabo.project(folder).continue_turn(agent))


@command
@click.argument("agent")
@dir_option
async def stop(agent: str, folder: str) -> None:
    """Stop a planning agent's turn. What it has recorded stays."""
    async with open_brabo() as brabo:
        await brabo.project(folder).stop(agent)
    say(f"Stopped {agent}.")


@command
@click.argument("agent")
@dir_option
async def handoff(agent: str, folder: str) -> None:
    """Bring in staff, ux-designer or infra."""
    from brabo_core.flow.obligations import has_kickoff

    async with open_brabo() as brabo:
        await brabo.project(folder).hand_off(agent)
    say(
        f"{agent} has joined. "
        + ("It starts with the next run." if has_kickoff(agent) else f"Tell it the problem with `brabo chat {agent}`.")
    )


def _messages(text: str | None) -> Iterator[str]:
    if text is not None or not sys.stdin.isatty():
        yield sys.stdin.buffer.read().decode("utf-8-sig", "replace") if text is None else text
        return
    while message := click.prompt("you", default="", show_default=False, prompt_suffix="> ").strip():
        yield message


def _show(reply: "ChatReply") -> int:
    if reply.text:
        say(reply.text)
    if reply.failure:
        say(f"{reply.agent} failed: {reply.failure.message}")
        return FAILED
    if not reply.ended:
        say(f"{reply.agent} waits for you: see `brabo inbox`.")
        return WAITING
    return DONE


COMMANDS = (chat, consult, continue_, stop, handoff)
