"""The person's own hand on the rules, the stories and the documents."""

import click

from brabo_app.cli.base import command, dir_option, json_option, open_brabo, say, say_json


@command
@dir_option
@json_option
async def rules(folder: str, as_json: bool) -> None:
    """List the business rules, each with the stories that cover it."""
    async with open_brabo() as brabo:
        views = await brabo.project(folder).rules()
    lines = (
        f"{v.rule.id} {v.rule.title} [{', '.join(v.stories) or 'uncovered'}]\n    {v.rule.description}" for v in views
    )
    say_json(views) if as_json else say("\n".join(lines) or "There is no rule yet.")


@command
@dir_option
@json_option
async def decisions(folder: str, as_json: bool) -> None:
    """List the decisions, yours and the agents'."""
    from brabo_core.planning.decisions import decision_line
    from brabo_core.planning.ids import MAX_TEXT_CHARACTERS

    async with open_brabo() as brabo:
        made = await brabo.project(folder).decisions()
    lines = (decision_line(each, MAX_TEXT_CHARACTERS) for each in made)
    say_json(made) if as_json else say("\n".join(lines) or "Nothing has been decided yet.")


@command
@click.option("--all", "answered", is_flag=True, help="The answered ones too.")
@dir_option
@json_option
async def questions(answered: bool, folder: str, as_json: bool) -> None:
    """List the open questions."""
    async with open_brabo() as brabo:
        views = await brabo.project(folder).questions(answered=answered)
    lines = (
        f"{v.question.id} ({v.question.asker}) {v.question.title}\n    "
        + (f"Answer: {v.answer}" if v.answer else f"Suggestion: {v.question.suggestion or 'none'}")
        for v in views
    )
    say_json(views) if as_json else say("\n".join(lines) or "No question is open.")


@command
@click.argument("story")
@dir_option
async def promote(story: str, folder: str) -> None:
    """Make a draft story ready. Approving a plan does so for its stories."""
    async with open_brabo() as brabo:
        await brabo.project(folder).promote_story(story)
    say(f"{story} is ready.")


@command
@click.argument("story")
@click.option("--title", default="")
@click.option("--description", default="")
@click.option("--question", default="", metavar="ID", help="The answered question that lets a ready story change.")
@dir_option
async def edit(story: str, title: str, description: str, question: str, folder: str) -> None:
    """Correct a story's title or description."""
    if not title and not description:
        raise click.UsageError("Give --title or --description.")
    async with open_brabo() as brabo:
        await brabo.project(folder).edit_story(story, title=title, description=description, question=question)
    say(f"Corrected {story}.")


@command
@click.argument("story")
@click.argument("reason")
@dir_option
async def archive(story: str, reason: str, folder: str) -> None:
    """Take a draft story, with its tasks, out of the backlog."""
    async with open_brabo() as brabo:
        await brabo.project(folder).archive_story(story, reason)
    say(f"Archived {story}.")


@command
@dir_option
async def docs(folder: str) -> None:
    """Write the agents' documents to docs/<agent>/ again, from the log."""
    async with open_brabo() as brabo:
        skipped = await brabo.project(folder).rebuild_docs()
    say("\n".join([*(f"Left alone: {each}" for each in skipped), "The documents are up to date."]))


COMMANDS = (rules, decisions, questions, promote, edit, archive, docs)
