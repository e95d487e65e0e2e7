"""The team."""

import functools
from importlib import resources

from attrs import frozen

from brabo_app.tools import architecture, backlog, execution_plan, outcomes, workspace
from brabo_app.tools.own_plan import record_plan
from brabo_app.tools.tool import Tool

_READING = (workspace.READ_FILE, workspace.SEARCH_WORKSPACE)
_CONVERSING = (backlog.EMIT_ARTIFACT, backlog.DECLARE_OPEN_QUESTION)


@frozen
class Role:
    prompts: tuple[str, ...]
    tools: tuple[Tool, ...]
    max_steps: int
    must_finish_with: tuple[str, ...] = ()
    output_tokens: int = 8192

    @property
    def instructions(self) -> str:
        return "\n\n".join(map(_prompt, self.prompts))

    @property
    def reads_code(self) -> bool:
        return workspace.READ_FILE in self.tools

    def tools_by_name(self, *, with_workspace: bool) -> dict[str, Tool]:
        return {tool.name: tool for tool in self.tools if with_workspace or tool not in _READING}


@functools.cache
def _prompt(name: str) -> str:
    return (resources.files(__package__) / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


PLANNERS = {
    "creative": Role(("creative", "team"), _CONVERSING, max_steps=12),
    "po": Role(
        ("po", "team"),
        (backlog.READ_BACKLOG, backlog.CREATE_EPIC, backlog.CREATE_STORY, backlog.CREATE_TASK, *_CONVERSING),
        max_steps=12,
    ),
    "architect": Role(
        ("architect", "team"), (*architecture.TOOLS, backlog.READ_BACKLOG, *_READING, *_CONVERSING), max_steps=14
    ),
    "dev-lead": Role(
        ("dev-lead", "team"),
        (execution_plan.PROPOSE, backlog.CREATE_TASK, backlog.READ_BACKLOG, *_READING, *_CONVERSING),
        max_steps=14,
    ),
}
DEVELOPER = Role(
    ("developer",),
    (
        *_READING,
        workspace.WRITE_FILE,
        workspace.EDIT_FILE,
        workspace.TERMINAL,
        Tool.of(record_plan),
        outcomes.REPORT_DONE,
        outcomes.REPORT_BLOCKED,
    ),
    max_steps=60,
    must_finish_with=("report_done", "report_blocked"),
)
QA_AUTOMATION = Role(
    ("qa",),
    (*_READING, workspace.TERMINAL, outcomes.EMIT_QA_VERDICT),
    max_steps=60,
    must_finish_with=("emit_qa_verdict",),
    output_tokens=4096,
)
