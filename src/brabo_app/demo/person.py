"""The person's side of the demo."""

from collections.abc import Callable

import anyio

from brabo_app.project import Project
from brabo_app.views.inbox import WaitingKind
from brabo_core.errors import BraboError

_POLL_SECONDS = 0.02


async def play_the_person(project: Project, say: Callable[[str], None]) -> None:
    while True:
        status = await project.status()
        await anyio.sleep(_POLL_SECONDS)
        for item in status.inbox:
            if item.kind is WaitingKind.QUESTION:
                if not status.busy:
                    await project.answer(item.id, "Yes, 280 characters at most.")
            elif item.kind is WaitingKind.READY:
                await project.approve(item.id)
            elif item.kind is WaitingKind.APPROVAL:
                say(f"Approves {item.id}. {item.title}\n{item.detail}")
                await project.approve(item.id)
            elif item.kind is WaitingKind.MERGE:
                say(f"Merges {item.title}")
                await project.merge(item.id, commit=item.commit)
            else:
                raise BraboError("demo_failed", f"The demo stopped at {item.id}: {item.title} {item.detail}")
