"""The `brabo` command. It calls the facade and nothing else."""

import click

from brabo_app.cli import deciding, machine, planning, reading, running, serving, talking


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="brabo")
def main() -> None:
    """A team of LLM agents takes a brief to reviewed pull requests; you keep the last word.

    Exit codes: 0 done, 1 failed, 2 wrong usage, 3 waiting for you, 130 stopped with Ctrl-C.
    """


for _module in (running, serving, reading, deciding, talking, planning, machine):
    for _command in _module.COMMANDS:
        main.add_command(_command)
