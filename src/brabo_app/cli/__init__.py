"""The `brabo` command. It calls the facade and nothing else."""

import click

from brabo_app.cli import (
    containing,
    deciding,
    knowing,
    machine,
    operating,
    planning,
    reading,
    running,
    serving,
    talking,
)

_SECTIONS = {
    "Work": running.COMMANDS,
    "Read": reading.COMMANDS,
    "Decide": deciding.COMMANDS,
    "Talk and plan": (*talking.COMMANDS, *planning.COMMANDS),
    "Search and learn": knowing.COMMANDS,
    "Sandbox and policy": containing.COMMANDS,
    "Host and operate": (*serving.COMMANDS, *operating.COMMANDS),
    "This machine": machine.COMMANDS,
}


class _InSections(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:<12}", each.get_short_help_str()) for each in commands])


@click.group(
    cls=_InSections,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="brabo")
def main() -> None:
    """A team of LLM agents takes a brief to reviewed pull requests; you keep the last word.

    Exit codes: 0 done, 1 failed, 2 wrong usage, 3 waiting for you, 130 stopped with Ctrl-C.
    """
