"""`brabo demo`: the real path, with the model and the person scripted."""

import os
import shlex
import tempfile
from pathlib import Path
from typing import Any

import anyio

from brabo_app.cli import text
from brabo_app.cli.base import DONE, say
from brabo_app.cli.screen import Screen
from brabo_app.concurrency import first_failure
from brabo_app.demo.person import play_the_person
from brabo_app.demo.replies import BRIEF, reply_to
from brabo_app.facade import Brabo
from brabo_app.log.entries import LogEntry
from brabo_app.project import Project
from brabo_app.testing.server import ModelServer
from brabo_core.errors import Refusal


async def show_demo(chosen: str | None) -> int:
    if chosen and (path := Path(chosen)).exists() and (not path.is_dir() or any(path.iterdir())):
        raise Refusal("folder_not_usable", f"{chosen} is not an empty folder; the demo builds in a new one.")
    say("Scripted: the model's replies (model-written) and the person's decisions.")
    say("Real: the provider adapter, the store, git, the commands, the tests and the gates.")
    scratch = Path(tempfile.mkdtemp(prefix="brabo-demo-"))
    folder, home = chosen or str(scratch / "notes"), os.environ.get("BRABO_HOME") or str(scratch / "state")
    with ModelServer(reply_to) as server:
        # With no environment, no key, proxy or setting of the person's reaches it.
        settings: dict[str, Any] = {
            "model": "openai-compatible:scripted",
            "base_url": server.url,
            "home": home,
            "environ": {},
            "sandbox": "bubblewrap",  # Docker would have to download an image
        }
        async with Brabo(**settings) as brabo:
            if not next(check for check in await brabo.doctor() if check.name == "sandbox").ok:
                say("There is no sandbox here. The demo's commands are fixed, so it chooses the local runner.")
                settings["sandbox"] = "local"
        say(f"\nBrief: {BRIEF}\n")
        async with Brabo(**settings) as brabo:
            await _run(project := brabo.project(folder))
            status = await project.status()
    say(f"\n{text.table([text.task_row(task) for task in status.tasks])}\n")
    say(f"Run it:    cd {shlex.quote(folder)} && python3 -m notes_api --port 8000")
    say("""Try it:    curl -d '{"text": "hello"}' localhost:8000/notes && curl localhost:8000/notes""")
    say("Test it:   python3 -m unittest discover")
    say(f"Its log:   BRABO_HOME={shlex.quote(home)} {text.typed('log', status.folder)}")
    return DONE


async def _run(project: Project) -> None:
    screen, started = Screen(), anyio.Event()

    def on_event(entry: LogEntry) -> None:
        started.set()
        screen.on_event(entry)

    async def person() -> None:
        await started.wait()
        await play_the_person(project, lambda said: screen.tell("person", said))

    with first_failure():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(person)
            await project.run(BRIEF, wait=True, on_event=on_event)
            tasks.cancel_scope.cancel()
