"""`brabo serve`."""

import signal
from typing import Any

import click

from brabo_app.cli import running
from brabo_app.cli.base import command, open_brabo, say
from brabo_core.errors import Refusal

_OF_ONE_RUN = ("brief", "brief_file", "folder", "auto")


@command
@click.option(
    "--dir", "folders", multiple=True, default=["."], metavar="DIR", help="A project's folder. May be repeated."
)
@click.option("--port", type=click.IntRange(0, 65535), default=8470, show_default=True, help="0 takes any free one.")
async def serve(folders: tuple[str, ...], port: int, **settings: Any) -> None:
    """Serve projects over HTTP to this machine, behind a token that it prints.

    Ctrl-C stops it and its runs, with nothing lost.
    """
    import anyio

    from brabo_core.sandbox.runners import RUNNER

    try:
        from brabo_app.web.local import serving
    except ModuleNotFoundError as error:
        raise Refusal("missing_extra", "`brabo serve` needs an extra: pip install 'brabo[web]'.") from error

    async with open_brabo(**settings) as brabo, serving(brabo, folders, port) as served:
        # After the first, a second Ctrl-C has its usual effect.
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            for name, folder in served.projects.items():
                say(f"{folder} is at {served.url}/api/projects/{name}")
            say(f"In a browser: {served.link}")
            say(f"From a program: Authorization: Bearer {served.token}")
            if brabo.settings.sandbox == RUNNER:
                say(f"For a runner, with a ticket: brabo runner {served.url.replace('http', 'ws', 1)}/api/runner")
            if not brabo.settings.model:
                say("No model was chosen, so a new project cannot start: serve it with --model PROVIDER:MODEL.")
            await anext(signals)


serve.params += [option for option in running.run.params if option.name not in _OF_ONE_RUN]

COMMANDS = (serve,)
