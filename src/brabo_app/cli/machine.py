"""The commands about this machine and its providers, which need no project."""

from typing import Any

import click

from brabo_app.cli.base import DONE, FAILED, command, json_option, open_brabo, say, say_json


@command
@click.option("--model", metavar="PROVIDER:MODEL", help="Check this model's key and name too.")
@click.option("--base-url", metavar="URL")
@click.option("--sandbox", metavar="NAME")
@json_option
async def doctor(as_json: bool, **settings: Any) -> int:
    """Say what is missing on this machine, and how to get it."""
    from brabo_app.cli.text import table

    async with open_brabo(**settings) as brabo:
        checks = await brabo.doctor()
    say_json(checks) if as_json else say(table([["ok" if c.ok else "MISSING", c.name, c.detail] for c in checks]))
    return DONE if all(check.ok for check in checks) else FAILED


@command
@click.argument("provider", required=False)
@click.option("--base-url", metavar="URL", help="The provider's address, when it is not the usual one.")
@json_option
async def models(provider: str | None, base_url: str | None, as_json: bool) -> None:
    """List a provider's models, with prices in dollars per million tokens."""
    from brabo_app.cli.text import table
    from brabo_core.models.cost import format_usd

    async with open_brabo(base_url=base_url) as brabo:
        listed = await brabo.models(provider)
    rows = [["model", "context", "input", "output"]]
    for model in listed:
        prices = [format_usd(model.price.input), format_usd(model.price.output)] if model.price else ["?", "?"]
        rows.append([model.id, f"{model.context_window:,}" if model.context_window else "?", *prices])
    say_json(listed) if as_json else say(table(rows))


@command
@json_option
async def plugins(as_json: bool) -> int:
    """List the adapters, and any plugin that failed to load or repeats a name."""
    from brabo_app.cli.text import table

    async with open_brabo() as brabo:
        adapters, problems = brabo.plugins()
    offered = [{"kind": each.kind, "name": each.name, "plugin": each.plugin} for each in adapters]
    if as_json:
        say_json({"adapters": offered, "problems": problems})
    else:
        say(table([["kind", "name", "plugin"], *(list(each.values()) for each in offered)]))
        for each in problems:
            say(f"Problem with {each.plugin}: {each.problem}.")
    return FAILED if problems else DONE


COMMANDS = (doctor, models, plugins)
