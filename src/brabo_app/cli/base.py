"""What every command shares: its options, its event loop, and one clear line for any error."""

import functools
import gc
import sys
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any

import click

from brabo_core.text import revealed

if TYPE_CHECKING:
    from brabo_app.facade import Brabo

DONE, FAILED, WRONG_USAGE, WAITING, INTERRUPTED = 0, 1, 2, 3, 130
_USAGE_CODES = ("no_model", "invalid_model", "unknown_provider", "unknown_broker", "unknown_event_type")

dir_option = click.option("--dir", "folder", default=".", metavar="DIR", help="The project's folder. [default: .]")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def command(function: Callable[..., Awaitable[int | None]]) -> click.Command:
    """An async function as a command. What it returns is the exit code."""

    @functools.wraps(function)
    def invoke(**options: Any) -> None:
        # Importing and loading a project make many objects and no garbage.
        gc.set_threshold(500_000)
        import anyio

        from brabo_core.errors import BraboError

        try:
            code = anyio.run(functools.partial(function, **options))
        except BraboError as error:
            click.echo(f"brabo: {revealed(error.message)}", err=True)
            code = WRONG_USAGE if error.code in _USAGE_CODES else FAILED
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            click.echo(f"brabo: {revealed(str(error))}", err=True)
            code = FAILED
        except KeyboardInterrupt:
            code = INTERRUPTED
        gc.freeze()  # the process is ending, and need not collect first
        sys.exit(code or DONE)

    summary = (function.__doc__ or "").partition("\n")[0]
    return click.command(function.__name__.rstrip("_").replace("_", "-"), short_help=summary)(invoke)


def open_brabo(**settings: Any) -> "AbstractAsyncContextManager[Brabo]":
    from brabo_app.facade import Brabo

    return Brabo(**settings)


def say(text: str = "") -> None:
    click.echo(revealed(text))


def say_json(value: object) -> None:
    from brabo_app.log.codec import to_json

    click.echo(to_json(value))
