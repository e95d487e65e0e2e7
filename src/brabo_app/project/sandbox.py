"""Where a project's commands run, and the policy over them."""

from attrs import evolve

from brabo_app.project.base import PERSON, By, ProjectBase, maintainer
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.state import ProjectState
from brabo_core.ports.broker import Network


class Sandboxing(ProjectBase):
    async def set_network(self, granted: bool, *, by: By = PERSON) -> None:
        def change(state: ProjectState) -> list[Event]:
            if state.sandbox is None:
                raise Refusal(
                    "no_sandbox", "The sandbox has not started yet; you will be asked if it needs the network."
                )
            return [evolve(state.sandbox, network=Network.EGRESS if granted else Network.NONE, refused=not granted)]

        await self._decide(change, maintainer(by))
