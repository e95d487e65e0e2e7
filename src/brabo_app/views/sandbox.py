"""The project's sandbox, beside the decision that it should follow."""

from collections.abc import Sequence

from brabo_core.flow.state import ProjectState
from brabo_core.planning.architecture import ProjectImage
from brabo_core.sandbox.lifecycle import AppRestarted, SandboxStarted
from brabo_core.sandbox.runners import RunnerJoined
from brabo_core.values import frozen


@frozen
class SandboxView:
    mode: str
    """The broker's name, `local` or `runner`."""
    state: str
    """`none`, `running`, `stopped` or `removed`."""
    frozen: SandboxStarted | None
    """The image, network and resources that it was created with."""
    decision: ProjectImage | None
    outdated: Sequence[str]
    """Which of those differ from the decision. Only recreating it applies them."""
    app: AppRestarted | None
    app_urls: Sequence[str]
    runner: RunnerJoined | None


def sandbox(state: ProjectState, mode: str) -> SandboxView:
    site, decision, instructions = state.site, state.architecture.image, state.infra.instructions
    return SandboxView(
        state.run.sandbox if state.run else mode,
        site.state,
        site.sandbox,
        decision,
        site.drift(decision),
        site.app,
        [each.url for each in instructions.run.urls] if instructions and site.serves else [],
        state.runners.joined,
    )
