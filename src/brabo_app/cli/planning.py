"""The person's own hand on the rules, the stories and the documents."""

import textwrap

import click

from brabo_app.cli.base import command, dir_option, json_option, open_brabo, say, say_json

limit_option = click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="How many to print.")


@command
@limit_option
@dir_option
@json_option
async def rules(limit: int, folder: str, as_json: bool) -> None:
    """List the business rules, each with the stories that cover it."""
    async with open_brabo() as brabo:
        views = await brabo.project(folder).rules()
    items = [(f"{v.rule.id} {v.rule.title} [{', '.join(v.stories) or 'uncovered'}]", v.rule.description) for v in views]
    say_json(views) if as_json else _say_latest(items, limit, "There is no rule yet.")


@command
@limit_option
@dir_option
@json_option
async def decisions(limit: int, folder: str, as_json: bool) -> None:
    """List the decisions, yours and the agents'."""
    from brabo_core.planning.decisions import decision_line
    from brabo_core.planning.ids import MAX_TEXT_CHARACTERS

    async with open_brabo() as brabo:
        made = await brabo.project(folder).decisions()
    items = [(decision_line(each, MAX_TEXT_CHARACTERS), "") for each in made]
    say_json(made) if as_json else _say_latest(items, limit, "Nothing has been decided yet.")


@command
@click.option("--all", "answered", is_flag=True, help="The answered ones too.")
@limit_option
@dir_option
@json_option
async def questions(answered: bool, limit: int, folder: str, as_json: bool) -> None:
    """List the open questions."""
    async with open_brabo() as brabo:
        views = await brabo.project(folder).questions(answered=answered)
    items = []
    for view in views:
        asked = view.question
        still_open = [*(f"- {option}" for option in asked.options), f"Suggestion: {asked.suggestion or 'none'}"]
        items.append(
            (
                f"{asked.id} ({asked.asker}) {asked.title}",
                f"Answer: {view.answer}" if view.answer else "\n".join(still_open),
            )
        )
    say_json(views) if as_json else _say_latest(items, limit, "No question is open.")


def _say_latest(items: list[tuple[str, str]], limit: int, empty: str) -> None:
    lines = [" ".join(head.split()) + textwrap.indent(body and f"\n{body}", "    ") for head, body in items[-limit:]]
    more = [f"The latest {limit} of {len(items)}; --limit shows more, and --json all."] * (len(items) > limit)
    say("\n".join([*lines, *more]) or empty)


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
