"""Every JSON route. Its arguments and its schemas come from the method's own signature."""

from collections.abc import Callable
from typing import Any, NamedTuple

from brabo_app.facade import Project
from brabo_app.web.runs import Runs
from brabo_core.policy.access import Access

VIEWER, DEVELOPER, MAINTAINER, OWNER = Access


class Row(NamedTuple):
    method: Callable[..., Any]
    verb: str
    path: str
    """Under `/api/projects/{project}`. Other parameters come from the query of a GET, else from a JSON body."""
    role: Access
    """The least that may call it. The method may ask for more, by what it is given."""


ROUTES = (
    Row(Runs.start_run, "POST", "/run", DEVELOPER),
    Row(Runs.run_state, "GET", "/run", VIEWER),
    Row(Runs.stop_run, "DELETE", "/run", DEVELOPER),
    Row(Project.retry, "POST", "/retry", DEVELOPER),
    Row(Runs.start_task, "POST", "/tasks", DEVELOPER),
    Row(Project.close, "POST", "/session/close", DEVELOPER),
    Row(Project.reopen, "POST", "/session/reopen", DEVELOPER),
    Row(Project.heartbeat, "POST", "/session/heartbeat", DEVELOPER),
    Row(Project.close_if_idle, "POST", "/session/close-if-idle", DEVELOPER),
    # Reading
    Row(Project.status, "GET", "/status", VIEWER),
    Row(Project.inbox, "GET", "/inbox", VIEWER),
    Row(Project.backlog, "GET", "/backlog", VIEWER),
    Row(Project.rules, "GET", "/rules", VIEWER),
    Row(Project.decisions, "GET", "/decisions", VIEWER),
    Row(Project.questions, "GET", "/questions", VIEWER),
    Row(Project.cost, "GET", "/cost", VIEWER),
    Row(Project.spend_over_time, "GET", "/cost/over-time", VIEWER),
    Row(Project.context, "GET", "/context", VIEWER),
    Row(Project.architecture, "GET", "/architecture", VIEWER),
    Row(Project.history, "GET", "/log", VIEWER),
    Row(Project.attachment, "GET", "/log/{position}/attachments/{index}", VIEWER),
    # Planning
    Row(Project.answer, "POST", "/questions/{question}/answer", DEVELOPER),
    Row(Project.approve, "POST", "/inbox/{id}/approve", DEVELOPER),
    Row(Project.deny, "POST", "/inbox/{id}/deny", DEVELOPER),
    Row(Project.conversation, "GET", "/agents/{agent}/messages", VIEWER),
    Row(Project.send, "POST", "/agents/{agent}/messages", DEVELOPER),
    Row(Project.chat, "POST", "/agents/{agent}/chat", DEVELOPER),
    Row(Project.continue_turn, "POST", "/agents/{agent}/continue", DEVELOPER),
    Row(Project.stop, "POST", "/agents/{agent}/stop", DEVELOPER),
    Row(Project.hand_off, "POST", "/agents/{agent}/hand-off", DEVELOPER),
    Row(Project.consult, "POST", "/agents/{agent}/consult", DEVELOPER),
    Row(Project.promote_story, "POST", "/stories/{story}/promote", DEVELOPER),
    Row(Project.edit_story, "PATCH", "/stories/{story}", DEVELOPER),
    Row(Project.archive_story, "POST", "/stories/{story}/archive", DEVELOPER),
    Row(Project.rebuild_docs, "POST", "/docs/rebuild", DEVELOPER),
    # Delivery
    Row(Project.diff, "GET", "/tasks/{task}/diff", VIEWER),
    Row(Project.merge, "POST", "/tasks/{task}/merge", MAINTAINER),
    Row(Project.reject, "POST", "/tasks/{task}/reject", DEVELOPER),
    Row(Project.unblock, "POST", "/tasks/{task}/unblock", DEVELOPER),
    Row(Project.cancel, "POST", "/tasks/{task}/cancel", DEVELOPER),
    Row(Project.resume_gate, "POST", "/tasks/{task}/resume-gate", DEVELOPER),
    Row(Project.rearm, "POST", "/developers/rearm", DEVELOPER),
    Row(Project.pull_requests, "GET", "/pull-requests", VIEWER),
    Row(Project.merge_all, "POST", "/pull-requests/merge", MAINTAINER),
    # Knowledge
    Row(Project.search, "GET", "/search", VIEWER),
    Row(Project.rate_hit, "POST", "/search/{search}/votes", VIEWER),
    Row(Project.metrics, "GET", "/metrics", VIEWER),
    Row(Project.insights, "GET", "/insights", VIEWER),
    Row(Project.decide_hypothesis, "POST", "/insights/hypotheses/{id}", DEVELOPER),
    Row(Project.erase_profile, "POST", "/insights/erase-profile", VIEWER),
    Row(Project.roll_back_instructions, "POST", "/insights/patches/{role}/roll-back", MAINTAINER),
    # The sandbox
    Row(Project.sandbox, "GET", "/sandbox", VIEWER),
    Row(Project.start_sandbox, "POST", "/sandbox/start", MAINTAINER),
    Row(Project.stop_sandbox, "POST", "/sandbox/stop", MAINTAINER),
    Row(Project.restart_app, "POST", "/sandbox/restart-app", MAINTAINER),
    Row(Project.check_command, "GET", "/policy/check", VIEWER),
    Row(Project.always_allow, "POST", "/inbox/{id}/always-allow", MAINTAINER),
    Row(Project.runner_ticket, "POST", "/runner/tickets", DEVELOPER),
    Row(Project.revoke_runner, "DELETE", "/runner", MAINTAINER),
    Row(Project.verify, "POST", "/log/verify", MAINTAINER),
    Row(Project.set_network, "PUT", "/sandbox/network", MAINTAINER),
)

# The public methods of `Project` and `Brabo` with no row, and why. A test holds the two lists to the facade.
LEFT_OUT = {
    "Project.run": "POST /run keeps it going past the request",
    "Project.task": "POST /tasks keeps it going past the request",
    "Project.terminal": "a stream of bytes both ways, which a host serves as it sees fit",
    "Project.export": "an operator's job, done beside the store",
    "Brabo.import_project": "an operator's job, done beside the store",
    "Brabo.work": "a process's whole life",
    "Brabo.serve_runner": "a process's whole life, on another machine",
    "Project.subscribe": "GET /events streams it",
    "Project.log": "it takes no role, so it would show reasoning; GET /log pages it",
    "Brabo.project": "it takes a path, and a client only gives a name",
    "Brabo.projects": "GET /projects lists those that the host names and the caller belongs to",
    "Brabo.doctor": "about the host's machine, where a project's role means nothing",
    "Brabo.models": "it uses the host's keys, outside any project",
    "Brabo.plugins": "about the host's machine",
    "Brabo.aclose": "the host's to call",
}
