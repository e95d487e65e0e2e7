"""The team, with a host's own prompts and roles."""

import re
from collections.abc import Mapping

from attrs import evolve

from brabo_app.roles.role import Role, prompt
from brabo_app.roles.templates import TEMPLATES, Templates
from brabo_app.tools import (
    architecture,
    artifacts,
    backlog,
    execution_plan,
    infra,
    learning,
    outcomes,
    questions,
    verdicts,
    workspace,
)
from brabo_app.tools.hosted import under_policy
from brabo_app.tools.own_plan import record_plan
from brabo_app.tools.searching import RAG_FEEDBACK, RAG_SEARCH
from brabo_app.tools.tool import Tool
from brabo_core.errors import Refusal
from brabo_core.flow.threads import QA, QA_SPECIALIST, QA_STRATEGY
from brabo_core.knowledge.learning import ANAMNESIS, PSYCHOLOGIST

_PROMPT_OF_A_TOOL = {"emit_artifact": "deciding", "answer_open_question": "asking"}
_NAME = re.compile(r"(?!dev-|qa-|(?:person|system|autopilot|policy|secops|ready)$)[a-z][a-z-]{0,30}")


def team_roles(templates: Templates, added: Mapping[str, Role]) -> dict[str, Role]:
    roles = _built_in()
    for name, role in added.items():
        if name in roles or not _NAME.fullmatch(name) or role.must_finish_with:
            rule = "A new role converses, and has a name of its own in lower-case letters and hyphens"
            raise Refusal("invalid_role", f"{rule}; {name!r} does not. To change a built-in one, pass prompts=.")
        roles[name] = evolve(role, tools=(*map(under_policy, role.tools), *_EVERY_ADVISER))
    if unknown := templates.given.keys() - {*roles, *TEMPLATES}:
        known = ", ".join([*roles, *TEMPLATES])
        raise Refusal("invalid_role", f"There is no role {min(unknown)!r} to give a prompt to: {known}.")
    roles = {
        name: evolve(role, instructions=templates.replacement(name) or role.instructions)
        for name, role in roles.items()
    }
    for name, role in roles.items():
        if len({tool.name for tool in role.tools}) < len(role.tools):
            raise Refusal("invalid_role", f"The role {name} has two tools of one name.")
    return {name: _with_team_prompt(role) for name, role in roles.items()}


def _with_team_prompt(role: Role) -> Role:
    if role.must_finish_with:
        return role
    names = {tool.name for tool in role.tools}
    shared = ["team", *(name for tool, name in _PROMPT_OF_A_TOOL.items() if tool in names)]
    return evolve(role, instructions="\n\n".join([role.instructions, *map(prompt, shared)]))


_PLAN = Tool.of(record_plan)
_EVERY_ADVISER = (backlog.READ_BACKLOG, artifacts.EMIT_DECISION, questions.LIST_DECISIONS, RAG_SEARCH, _PLAN)
_ASKER = (*questions.ASKING, *_EVERY_ADVISER)
_OWNS_RULES = (
    artifacts.EMIT_ARTIFACT,
    *backlog.RULE_TOOLS,
    questions.ASK_STRUCTURED,
    *questions.ASKING,
    questions.LIST_DECISIONS,
    RAG_SEARCH,
    _PLAN,
)
_EVERY_WORKER = (RAG_SEARCH, RAG_FEEDBACK, _PLAN)
_IN_A_WORKTREE = (*workspace.READING, workspace.TERMINAL, questions.LIST_DECISIONS, *_EVERY_WORKER)


def _built_in() -> dict[str, Role]:
    return {
        "creative": Role(prompt("creative"), _OWNS_RULES, 12),
        "po": Role(prompt("po"), (*backlog.PO_TOOLS, backlog.READ_BACKLOG, *_OWNS_RULES), 12),
        "ux-designer": Role(prompt("ux-designer"), (artifacts.PROPOSE_PROTOTYPE, *_EVERY_ADVISER)),
        "architect": Role(prompt("architect"), (*architecture.TOOLS, artifacts.EMIT_INSIGHT, *_ASKER), reads_code=True),
        "staff": Role(prompt("staff"), (artifacts.PROPOSE_RFC, *_EVERY_ADVISER), reads_code=True),
        "infra": Role(
            prompt("infra"),
            (*infra.LEAD_TOOLS, backlog.READ_BACKLOG, questions.LIST_DECISIONS, RAG_SEARCH, _PLAN),
            reads_code=True,
        ),
        "infra-workflows": Role(
            prompt("infra-workflows"), infra.HELPER_TOOLS, 8, must_finish_with=("emit_infra_delegation_result",)
        ),
        "dev-lead": Role(
            prompt("dev-lead"),
            (*execution_plan.TOOLS, backlog.UPDATE_TASK, architecture.LIST_ADRS, *_ASKER),
            reads_code=True,
        ),
        "appsec": Role(
            prompt("appsec"),
            (artifacts.EMIT_THREAT_MODEL, *_EVERY_WORKER),
            reads_code=True,
            must_finish_with=("emit_threat_model",),
        ),
        "developer": Role(
            prompt("developer"),
            (*_IN_A_WORKTREE, workspace.WRITE_FILE, workspace.EDIT_FILE, outcomes.REPORT_DONE, outcomes.REPORT_BLOCKED),
            60,
            must_finish_with=("report_done", "report_blocked"),
        ),
        PSYCHOLOGIST: Role(prompt(PSYCHOLOGIST), learning.PSYCHOLOGIST_TOOLS, 4, must_finish_with=("emit_hypotheses",)),
        ANAMNESIS: Role(
            prompt(ANAMNESIS), learning.ANAMNESIS_TOOLS, 4, must_finish_with=("emit_proficiency", "skip_proficiency")
        ),
        QA_STRATEGY: Role(
            prompt(QA_STRATEGY),
            (*workspace.READING, verdicts.EMIT_TEST_PLAN, *_EVERY_WORKER),
            8,
            must_finish_with=("emit_test_plan",),
            output_tokens=4096,
        ),
        QA_SPECIALIST: Role(
            prompt(QA_SPECIALIST),
            (*workspace.READING, verdicts.EMIT_SPECIALIST_VERDICT, *_EVERY_WORKER),
            60,
            must_finish_with=("emit_performance_security_verdict",),
            output_tokens=4096,
        ),
        QA: Role(
            prompt(QA),
            (*_IN_A_WORKTREE, verdicts.EMIT_QA_VERDICT),
            60,
            must_finish_with=("emit_qa_verdict",),
            output_tokens=4096,
        ),
    }
