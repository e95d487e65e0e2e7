"""One change to an existing repository, with no planning."""

import re
from typing import TYPE_CHECKING

from attrs import evolve

from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.events import SuiteOutdated, TaskCreated
from brabo_core.delivery.execution import CommandsChosen
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.state import ProjectState
from brabo_core.planning.architecture import ProjectImage
from brabo_core.planning.ids import checked_text
from brabo_core.planning.plan import MAX_COMMAND_CHARACTERS
from brabo_core.planning.questions import Question
from brabo_core.policy.actions import ActionKind, ActionSettled
from brabo_core.ports.broker import Network
from brabo_core.values import frozen

if TYPE_CHECKING:
    from brabo_core.delivery.stacks import Stack

MAX_CHANGE_CHARACTERS = 100_000
ASKER = "system"
_TITLE_CHARACTERS = 72
_NO_SUITE = "none"


@frozen
class ChangeRequest:
    """What is left as None is found in the repository, or kept from the last change."""

    change: str
    test: str | None = None
    setup: str | None = None
    image: str | None = None


def request_change(state: ProjectState, request: ChangeRequest) -> list[Event]:
    """The same change, while it is under way, is simply continued."""
    change, known = checked_text(request.change, "change", MAX_CHANGE_CHARACTERS), state.execution.commands
    test, setup, image = request.test, request.setup, request.image
    events: list[Event] = []
    if not any(task.direct and task.unfinished and task.description == change for task in state.tasks.values()):
        events.append(TaskCreated(f"T{len(state.tasks) + 1}", "", title_of(change), change))
    if test is not None:
        if setup is None:
            setup = known.setup if known else ""
        if (chosen := _chosen(setup, test, "the person")) != known:
            events += [chosen, *_outdated(state), *([] if image else _network_anew(state, chosen))]
        for question in state.questions.open(ASKER):
            events += state.questions.answer(question.id, test or _NO_SUITE, question.addressee)
    elif setup is not None:
        raise Refusal("test_command_needed", "With a setup command, give the test command too.")
    if image and image != (state.architecture.image and state.architecture.image.image):
        events.append(state.architecture.choose_image(image, Network.EGRESS, "The person chose it."))
    return events


def needs_preparing(state: ProjectState) -> bool:
    waiting = any(task.direct and task.unfinished for task in state.tasks.values())
    return waiting and not (state.execution.commands and state.architecture.image) and not state.questions.open(ASKER)


def prepare(state: ProjectState, found: "Stack") -> list[Event]:
    """Choose the commands and the image. What the repository does not tell is asked."""
    assert state.session
    events: list[Event] = []
    if (commands := state.execution.commands) is None:
        if answered := state.questions.unread_by(ASKER):
            commands = _chosen(found.setup, state.questions.answers[answered[-1].id], "the person")
        elif found.test:
            commands = _chosen(found.setup, found.test, found.source)
        else:
            title = f'Which command runs this project\'s tests? If it has none, answer "{_NO_SUITE}".'
            return [state.questions.declare(Question("", title, ASKER, state.session.author))]
        events.append(commands)
    if not state.architecture.image:
        events.append(ProjectImage(1, found.image, *_network_for(commands)))
    return events


def title_of(change: str) -> str:
    """Its first line; of a long one, the clauses that fit, or else the words."""
    line = " ".join(change.partition("\n")[0].split())
    if len(line) <= _TITLE_CHARACTERS:
        return line
    if clauses := re.match(r"(.{20,})[.,;:] ", line[: _TITLE_CHARACTERS + 2]):
        return clauses[1]
    return (line[:_TITLE_CHARACTERS].rpartition(" ")[0] or line[: _TITLE_CHARACTERS - 1]) + "…"


def _network_for(commands: CommandsChosen) -> tuple[Network, str]:
    if commands.setup:
        return Network.EGRESS, f"Setup installs the dependencies: {commands.setup}"
    return Network.NONE, "Nothing is installed."


def _network_anew(state: ProjectState, chosen: CommandsChosen) -> list[Event]:
    """Until the sandbox has started, whether it needs the network follows the setup command."""
    image, known = state.architecture.image, state.execution.commands
    if state.site.sandbox or not (image and known and (image.network, image.rationale) == _network_for(known)):
        return []
    if chosen.setup == known.setup:
        return []
    asking = (id for id, action in state.actions.open.items() if action.effect.kind is ActionKind.NETWORK)
    network, why = _network_for(chosen)
    return [
        *(ActionSettled(id, "failed", "The commands changed.") for id in asking),
        evolve(image, version=image.version + 1, network=network, rationale=why),
    ]


def _outdated(state: ProjectState) -> list[Event]:
    """Whatever awaits a waiver is tested again, with the new commands."""
    waiting = [
        id for id, task in state.under_way.items() if task.gate is Gate.QA and task.suite and not task.tests_accepted
    ]
    return [
        event for id in waiting for event in (*state.actions.withdraw(id, "The commands changed."), SuiteOutdated(id))
    ]


def _chosen(setup: str, test: str, source: str) -> CommandsChosen:
    setup, test = (
        "" if command.strip().lower() in ("", _NO_SUITE) else checked_text(command, "command", MAX_COMMAND_CHARACTERS)
        for command in (setup, test)
    )
    return CommandsChosen(setup, test, source)
