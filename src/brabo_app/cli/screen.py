"""A run on the terminal: what has happened scrolls, and a live board stays under it."""

from collections.abc import Iterator
from contextlib import contextmanager

import click
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.rule import Rule
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from brabo_app.cli import narration, text
from brabo_app.log.entries import LogEntry
from brabo_app.views.status import Status
from brabo_core.delivery.tasks import TaskStatus
from brabo_core.text import revealed
from brabo_core.turn.events import ModelCalled

_NAME_WIDTH = 13
_BOARD_TASKS = 8
_STREAMED_CHARACTERS = 400
_STYLES = {"system": "dim", "autopilot": "yellow", "person": "yellow", "secops": "magenta", "qa-automation": "magenta"}


class Screen:
    """With no terminal there is no board, and each reply is printed once it is whole."""

    def __init__(self) -> None:
        self.console = Console(highlight=False, markup=False, emoji=False)
        self.status: Status | None = None
        self._streaming: dict[str, str] = {}
        self._calling: dict[str, str] = {}
        self._held: list[tuple[str, str]] | None = None
        self._spinner = Spinner("dots")
        self._live = Live(console=self.console, get_renderable=self._board, transient=True, refresh_per_second=8)

    def on_text(self, agent: str, piece: str) -> None:
        self._streaming[agent] = (self._streaming.get(agent, "") + piece)[-_STREAMED_CHARACTERS:]

    def on_event(self, entry: LogEntry) -> None:
        if isinstance(entry.event, ModelCalled):
            self._streaming.pop(entry.actor, None)
            self._calling.pop(entry.actor, None)
        if doing := narration.activity(entry):
            self._calling[entry.actor] = doing
        self.tell(*narration.narrate(entry))

    def tell(self, who: str, said: str) -> None:
        if not said:
            return
        if self._held is not None:
            self._held.append((who, said))
        elif self.console.is_terminal:
            row = Table.grid(padding=(0, 1))
            row.add_column(min_width=_NAME_WIDTH, style=_STYLES.get(who, "cyan"), no_wrap=True)
            row.add_column(overflow="fold")
            row.add_row(Text(who), Text(revealed(said)))
            self.console.print(row)
        else:
            click.echo(f"{who:<{_NAME_WIDTH}} " + revealed(said).replace("\n", "\n" + " " * (_NAME_WIDTH + 1)))

    @contextmanager
    def live(self) -> Iterator[None]:
        if self.console.is_terminal:
            self._live.start()
        try:
            yield
        finally:
            self._live.stop()

    @contextmanager
    def prompting(self) -> Iterator[None]:
        """The team works on while the person thinks; what it says is printed afterwards."""
        self._live.stop()
        held: list[tuple[str, str]] = []
        self._held = held
        try:
            yield
        finally:
            self._held = None
            self._live = Live(console=self.console, get_renderable=self._board, transient=True, refresh_per_second=8)
            self._live.start()
            for who, said in held:
                self.tell(who, said)

    def _board(self) -> RenderableType:
        if (status := self.status) is None:
            return self._spinner
        agents = Table.grid(padding=(0, 1))
        for width in (1, _NAME_WIDTH, None):
            agents.add_column(min_width=width, no_wrap=True)
        for agent in status.agents:
            doing = Text.assemble(agent.activity, "  ", (revealed(self._calling.get(agent.name, "")), "dim"))
            agents.add_row(self._spinner, Text(agent.name, "cyan"), doing)
        replies = [Text.assemble((f"{who} ", "cyan"), revealed(said)) for who, said in list(self._streaming.items())]
        unfinished = [task for task in status.tasks if task.status not in (TaskStatus.DONE, TaskStatus.CANCELLED)]
        shown = sorted(unfinished, key=lambda task: task.status is TaskStatus.TODO)[:_BOARD_TASKS]
        tasks = Text(revealed(text.table([text.task_row(task) for task in shown])), no_wrap=True, overflow="ellipsis")
        done = f"{len(status.tasks) - len(unfinished)} of {len(status.tasks)} tasks done · " if status.tasks else ""
        title = Text(f"{status.stage} · {done}{text.spend(status.spend)}")
        return Group(*replies, Rule(title, align="left", style="dim"), agents, *([tasks] if shown else []))
