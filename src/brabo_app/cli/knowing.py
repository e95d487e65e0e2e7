"""Searching a project, and what the team has learnt."""

import textwrap
from typing import TYPE_CHECKING

import click

from brabo_app.cli.base import command, dir_option, json_option, open_brabo, say, say_json

if TYPE_CHECKING:
    from brabo_app.views.insights import Insights

_LINES_SHOWN = 6


@command
@click.argument("query")
@click.option("--limit", "-n", type=click.IntRange(1, 10), default=5, show_default=True)
@dir_option
@json_option
async def search(query: str, limit: int, folder: str, as_json: bool) -> None:
    """Search the trunk's code and docs, and the team's records."""
    from brabo_core.knowledge.terms import asked, terms

    async with open_brabo() as brabo:
        found = await brabo.project(folder).search(query, limit=limit)
    if as_json:
        say_json(found)
        return
    if found.degraded:
        say(f"Lexical only: {found.degraded}\n")
    wanted = asked(query).keys()
    for hit in found.hits:
        lines = [line.rstrip() for line in hit.text.split("\n")]  # as an editor counts them
        best = max(range(len(lines)), key=lambda at: len(wanted & terms(lines[at])))
        start = max(best - 1, 0)
        shown = "\n".join(line[:200] for line in lines[start : start + _LINES_SHOWN]).rstrip()
        path = hit.path.replace("\n", "\\n")
        say(f"{path}:{hit.line + start}\n{textwrap.indent(shown, '    ')}\n")
    if not found.hits:
        say("Nothing was found.")


@command
@dir_option
@json_option
async def metrics(folder: str, as_json: bool) -> None:
    """Show the funnel, the lead time and the cost per task."""
    async with open_brabo() as brabo:
        view = await brabo.project(folder).metrics()
    say_json(view) if as_json else say(view.render())


@command
@click.option("--accept", metavar="ID", help="Let a hypothesis, such as H1, reach the agents.")
@click.option("--dismiss", metavar="ID", help="Keep a hypothesis from them.")
@click.option("--roll-back", type=(str, int), metavar="ROLE VERSION", help="Restore a patch. Version 0 is none.")
@dir_option
@json_option
async def insights(
    accept: str | None, dismiss: str | None, roll_back: tuple[str, int] | None, folder: str, as_json: bool
) -> None:
    """Show what the Psychologist and Anamnesis found, and decide on it."""
    async with open_brabo() as brabo:
        project = brabo.project(folder)
        for id, accepted in ((accept, True), (dismiss, False)):
            if id:
                await project.decide_hypothesis(id, accepted=accepted)
        if roll_back:
            await project.roll_back_instructions(*roll_back)
        view = await project.insights()
    say_json(view) if as_json else say(_described(view))


@command
@click.option("--opt-out/--opt-in", default=None, help="And make none again, or allow it again. [default: as it was]")
@dir_option
async def forget_me(opt_out: bool | None, folder: str) -> None:
    """Erase your profile, and the hypotheses about you."""
    async with open_brabo() as brabo:
        await brabo.project(folder).erase_profile(opt_out=opt_out)
    say("Erased, and you will not be profiled." if opt_out else "Erased.")


def _described(view: "Insights") -> str:
    lines = []
    for name, status in (("Psychologist", view.psychologist), ("Anamnesis", view.anamnesis)):
        state = (
            f"on, {status.analysed} analysed" if status.enabled else f"paused; BRABO_{name.upper()}=true turns it on"
        )
        lines.append(
            f"{name}: {state}." + (f" Its last run failed ({status.last_failure})." * bool(status.last_failure))
        )
    for each in view.hypotheses:
        evidence = ", ".join(map(str, each.evidence))
        lines.append(f"{each.id} [{each.status}] {each.about}: {each.statement}\n    {each.advice} (events {evidence})")
    lines += [f"You, in {each.competency}: {each.level}" for each in view.profile]
    lines += ["You have opted out of profiling."] * view.opted_out
    for role, versions in view.patches.items():
        lines += [f"Patch of {role}, version {each.version}: {each.text or '(none)'}" for each in versions]
    return "\n".join(lines)


COMMANDS = (search, metrics, insights, forget_me)
