"""The tools of the Infra Lead and of its Workflows helper."""

import re
from pathlib import Path
from typing import Any

from brabo_app.loop.interrupts import Paused
from brabo_app.roles import briefings
from brabo_app.tools.tool import Context, Tool, ToolOutput
from brabo_app.work.proposals import open_proposal
from brabo_app.work.seat import Seat
from brabo_app.work.turns import take_turn
from brabo_core.delivery.edits import encoded
from brabo_core.errors import Refusal
from brabo_core.flow import design_commands
from brabo_core.planning.ids import checked_title
from brabo_core.planning.infra import InfraFile, Run, WorkflowsWritten, check_run, with_run_section
from brabo_core.planning.infra_files import check_file, check_files, ci_path
from brabo_core.planning.proposals import Proposal
from brabo_core.sandbox.runners import check_container_start
from brabo_core.turn.events import Outcome
from brabo_core.turn.prose import Prose

_HELPER = "infra-workflows"


async def validate_infra_file(path: str, content: str) -> str:
    """Check one file early. Handing files in runs the same checks, so this is rarely needed."""
    return f"It is a valid {check_file(InfraFile(path, content), _parse_yaml)} file."


async def delegate_workflows(request: Prose, at: Context[Seat]) -> str:
    """Have your helper write the CI workflow. Say how to install the dependencies and run the tests."""
    team = at.value.team
    helper = Seat(team, _HELPER, f"{at.value.thread}/workflows/{at.call_id}")
    text = briefings.workflows(request, team.state, ci_path(team.settings.git_host))
    turn = await take_turn(helper, None if team.state.thread(helper.thread).started else lambda: (text, ()))
    if turn.paused:
        raise Paused(turn.paused.action)
    if turn.ended and turn.ended.failure:
        raise Refusal(
            "delegation_failed", f"The helper failed: {turn.ended.failure.message} Ask again, or write it yourself."
        )
    written = ", ".join(file.path for file in team.state.infra.workflows)
    return f"Written and checked: {written}. It goes into your pull request unless you send the same path."


async def emit_infra_delegation_result(files: list[InfraFile], at: Context[Seat]) -> ToolOutput:
    """Hand the workflow in."""
    check_files(files, _parse_yaml, needs=["ci"])
    await at.value.create(lambda _: WorkflowsWritten(tuple(files)))
    return ToolOutput("Handed in.", Outcome.FINISHED)


async def propose_infra_pr(title: Prose, summary: Prose, files: list[InfraFile], run: Run, at: Context[Seat]) -> str:
    """Open the infra pull request for the person to merge, or replace the files of the one that is open."""
    team, own, name = at.value.team, {file.path for file in files}, checked_title(title)
    files = [*files, *(file for file in team.state.infra.workflows if file.path not in own)]
    check_files(files, _parse_yaml, needs=["dockerfile", "compose", "ci"])
    check_run(run, [file.path for file in files])

    async def compose(trunk: Path) -> tuple[Proposal, dict[str, bytes]]:
        readme = (await team.read_if_there(trunk, "README.md") or b"").decode(errors="surrogateescape")
        readme_now = with_run_section(readme, run, team.language).encode(errors="surrogateescape")
        contents = {**{file.path: encoded(file.content) for file in files}, "README.md": readme_now}
        return team.state.proposals.draft_infra(name, summary), contents

    opened = await open_proposal(
        at.value, at.call_id, compose, lambda it: [team.state.infra.declare(run, it.pull_request)]
    )
    return f"{opened.id} is open as PR #{opened.pull_request}. Your part is complete."


async def propose_container_start(image: str, rationale: Prose, at: Context[Seat]) -> str:
    """Elect one of the Architect's routed images for the project's sandbox."""
    _check_mode(at.value, via_runner=False)
    elected = await at.value.create(lambda state: design_commands.elect_image(state, image, rationale))
    outdated = at.value.team.state.site.drift(elected)
    return "Recorded. It holds once the person recreates the sandbox." if outdated else "Recorded. It starts on that."


async def container_start_via_runner(at: Context[Seat]) -> str:
    """Start the sandbox on the person's own machine, on the Architect's image, if the project has a runner."""
    _check_mode(at.value, via_runner=True)
    if not at.value.team.state.site.wanted:
        raise Refusal("sandbox_stopped", "The person has stopped the sandbox, and only they start it again.")
    return "The runner starts it once your part is complete."


def _check_mode(seat: Seat, *, via_runner: bool) -> None:
    link = seat.team.machine.link
    check_container_start(seat.team.settings.sandbox, via_runner=via_runner, connected=bool(link and link.info))


def _parse_yaml(text: str) -> list[Any]:
    import yaml

    try:
        # Compose's own tags only say how files are merged.
        return list(yaml.safe_load_all(re.sub(r"(?<=\s)!(?:override|reset)(?=\s)", "", text)))
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(error) from error


_VALIDATE = Tool.of(validate_infra_file, read_only=True)
LEAD_TOOLS = (
    Tool.of(delegate_workflows),
    Tool.of(propose_infra_pr),
    _VALIDATE,
    Tool.of(propose_container_start),
    Tool.of(container_start_via_runner),
)
HELPER_TOOLS = (_VALIDATE, Tool.of(emit_infra_delegation_result))
