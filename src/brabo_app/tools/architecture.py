"""The Architect's tools."""

from attrs import frozen

from brabo_app.tools.tool import Context, Tool
from brabo_app.work.seat import Seat
from brabo_core.flow import commands
from brabo_core.flow.obligations import owed_by
from brabo_core.planning.architecture import Contract, Module
from brabo_core.ports.broker import Network
from brabo_core.turn.prose import Prose


@frozen
class _StoryModules:
    story_id: str
    modules: list[str]


async def create_module_map(modules: list[Module], at: Context[Seat]) -> str:
    """Record the whole module map, replacing any earlier one. Names are lower case; dependencies form no cycle."""
    await at.value.apply(lambda state: commands.replace_module_map(state, modules))
    return _recorded(at)


async def assign_story_modules(stories: list[_StoryModules], at: Context[Seat]) -> str:
    """Say which modules of the map each story touches."""
    await at.value.apply(
        lambda state: commands.assign_modules(state, {each.story_id: each.modules for each in stories})
    )
    return _recorded(at)


async def declare_module_contracts(contracts: list[Contract], at: Context[Seat]) -> str:
    """Record what every module exposes, replacing all earlier contracts. A signature takes up to 300 characters."""
    await at.value.create(lambda state: state.architecture.declare_contracts(contracts))
    return _recorded(at)


async def choose_project_image(image: str, network: Network, rationale: Prose, at: Context[Seat]) -> str:
    """Decide the container image, with a tag such as python:3.12-slim, and whether commands reach the network."""
    await at.value.create(lambda state: state.architecture.choose_image(image, network, rationale))
    return _recorded(at) + (" With no network, nothing can be installed." if network is Network.NONE else "")


def _recorded(at: Context[Seat]) -> str:
    owed = owed_by("architect", at.value.team.state)
    return f"Recorded. Still to record: {'; '.join(owed)}." if owed else "Recorded. Your part is complete."


TOOLS = (
    Tool.of(create_module_map, records="module map"),
    Tool.of(assign_story_modules, records="module assignment"),
    Tool.of(declare_module_contracts, records="contract set"),
    Tool.of(choose_project_image, records="image decision"),
)
