"""What reviewers and the person may do with a task."""

import re
from collections.abc import Mapping, Sequence

from brabo_core.delivery.corrections import MAX_CORRECTIONS, Gate, next_gate
from brabo_core.delivery.events import (
    AppProbed,
    Assessed,
    Covered,
    GateChanged,
    MergeRequested,
    TaskBlocked,
    TaskCancelled,
    TaskReturned,
    Verdict,
)
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.errors import Origin, Refusal
from brabo_core.events import Event
from brabo_core.planning.ids import checked_text, counted, find, listed
from brabo_core.planning.questions import Decision
from brabo_core.text import keep_head_and_tail

_MAX_ITEMS = 30
_MAX_ITEM_CHARACTERS = 4200
_MAX_TESTS_LOOKED_UP = 50
_SAYS_SOMETHING = re.compile(r"\bT\d|\S.{4,}\S")
_ANOTHER_TASK = re.compile(r"\bT\d+\b")
_TEST_OR_FILE = re.compile(
    r"(?<![\w-])[\w-]++(?:\.(?:test|spec))?\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|php|exs|cs)\b|\b[Tt]est[_A-Z]\w++"
)
_OF_A_TEST = re.compile(r"(?i)test|spec")
REVIEWERS = {Gate.QA: "QA", Gate.SECOPS: "SecOps"}


def find_task(tasks: Mapping[str, Task], reference: str) -> Task:
    """By its id, or by its pull request's number."""
    if not (number := reference.strip().lstrip("#")).isdecimal():
        return find(tasks, reference, "task")
    known = {str(task.pull_request): task for task in tasks.values() if task.pull_request}
    if number not in known:
        raise Refusal("unknown_pull_request", f"There is no PR #{number}. Known: {listed(list(known)) or 'none'}.")
    return known[number]


def check_current(task: Task, gate: Gate, commit: str) -> None:
    if task.gate is not gate or task.commit != commit:
        raise Refusal("stale_verdict", f"{task.id} is no longer at that gate with that commit.")


def give_verdict(
    task: Task,
    gate: Gate,
    commit: str,
    approved: bool,
    summary: str,
    items: Sequence[str],
    coverage: Sequence[Covered] = (),
) -> list[Event]:
    check_current(task, gate, commit)
    if approved and not task.tests_accepted:
        raise Refusal("suite_not_green", "Nothing can approve a commit whose tests are red or have not run.")
    verdict = Verdict(task.id, commit, REVIEWERS[gate], approved, summary, _items(approved, items), tuple(coverage))
    step = next_gate(gate, approved=approved, corrections=task.corrections)
    if step.gate:
        return [verdict, GateChanged(task.id, step.gate)]
    returned: list[Event] = [verdict, TaskReturned(task.id, verdict.render(), step.corrections)]
    if step.exhausted:
        reason = f"Its {MAX_CORRECTIONS} corrections are spent, and {verdict.render()}"
        returned.append(TaskBlocked(task.id, Origin.POLICY, reason, "corrections_spent", set_aside=True))
    return returned


def assess(task: Task, commit: str, approved: bool, summary: str, items: Sequence[str]) -> Assessed:
    check_current(task, Gate.QA, commit)
    return Assessed(task.id, commit, checked_text(summary, "summary"), _items(approved, items))


def consolidate(
    task: Task,
    commit: str,
    approved: bool,
    summary: str,
    items: Sequence[str],
    coverage: Sequence[Covered],
    rules: Sequence[str],
) -> list[Event]:
    """QA's one verdict. It approves only if each of its reviewers does, with every rule of the story accounted for."""
    summary, items = checked_text(summary, "summary"), _items(approved, items)
    evidenced = (each for each in counted(coverage, "coverage", most=200) if _SAYS_SOMETHING.search(each.evidence))
    covered = {each.rule_id.strip().upper() for each in evidenced}
    if approved and (uncovered := [rule for rule in rules if rule not in covered]):
        how = "Give the test that holds each, or the other task that it belongs to; or request changes."
        raise Refusal("rules_not_covered", f"coverage lacks {listed(uncovered)}. {how}")
    if task.assessment and not task.assessment.dispensed:
        summary += f"\nPerformance and security: {task.assessment.summary}"
        items = (*items, *task.assessment.items)
    return give_verdict(task, Gate.QA, commit, not items, summary, items, coverage)


def tests_named(coverage: Sequence[Covered]) -> list[str]:
    """The words that can only name a test or its file, which the checkout must have unless another task owes it."""
    own = (each.evidence for each in coverage if not _ANOTHER_TASK.search(each.evidence))
    names = dict.fromkeys(name for text in own for name in _TEST_OR_FILE.findall(text) if _OF_A_TEST.search(name))
    return list(names)[:_MAX_TESTS_LOOKED_UP]


def record_probe(task: Task, probed: AppProbed) -> list[Event]:
    """Like a red suite, a problem goes back to the developer with no model call."""
    refused = probed.problems and give_verdict(task, Gate.QA, probed.commit, False, probed.summary, probed.problems)
    return [probed, *refused]


def request_merge(task: Task, commit: str | None = None) -> MergeRequested:
    """With `commit`, the person's word holds only for the commit that they were shown."""
    if task.status is TaskStatus.DONE:
        raise Refusal("already_merged", f"{task.id} is in the trunk already.")
    if task.gate is not Gate.USER:
        raise Refusal("not_reviewed", f"{task.id} has not passed its reviews: it is {_state_of(task)}.")
    check_seen(task.id, task.commit, commit)
    return MergeRequested(task.id, task.commit)


def check_seen(id: str, head: str, seen: str | None) -> None:
    if seen and not head.startswith(seen):
        raise Refusal("head_changed", f"{id} has a new commit since you saw it; look at it again.")


def reject(task: Task, comment: str) -> list[Event]:
    """The comment spends no correction. It is a decision too, so that QA does not hold the story against it."""
    if task.status is not TaskStatus.IN_REVIEW or task.merging:
        raise Refusal("not_in_review", f"{task.id} has no pull request to send back: it is {_state_of(task)}.")
    comment = checked_text(comment, "comment")
    return [
        Decision(f"On reviewing {task.id} {task.title}", comment, affects=(task.id,), by_person=True),
        TaskReturned(task.id, f"The person sent the pull request back: {comment}", task.corrections, by_person=True),
    ]


def unblock(task: Task, note: str = "") -> list[Event]:
    if not task.blocked:
        raise Refusal("not_blocked", f"{task.id} is not blocked: it is {_state_of(task)}.")
    note = note.strip() and checked_text(note, "note")
    unheard = "" if task.briefed or task.reported else task.request
    request = f"{unheard}\n\nThe task was blocked: {task.blocked.reason}\nThe person has unblocked it. {note}"
    decided = (
        [Decision(f"On unblocking {task.id} {task.title}", note, affects=(task.id,), by_person=True)] if note else []
    )
    return [*decided, TaskReturned(task.id, request.strip(), by_person=True)]


def cancel(task: Task, reason: str = "") -> list[Event]:
    if not task.unfinished or task.merging:
        raise Refusal("not_cancellable", f"{task.id} cannot be dropped: it is {_state_of(task)}.")
    # As a decision it reaches the developers who were counting on its code.
    dropped = f"It was dropped, so its code does not exist. {reason.strip()}".strip()
    return [Decision(f"{task.id} {task.title}", dropped, by_person=True), TaskCancelled(task.id, reason.strip())]


def _items(approved: bool, items: Sequence[str]) -> tuple[str, ...]:
    if approved == bool(items):
        raise Refusal("invalid_verdict", "Requesting changes takes items; approving takes none. Remarks go in summary.")
    more = [f"… {len(items)} items in all"] if len(items) > _MAX_ITEMS else []
    return (*(keep_head_and_tail(item, _MAX_ITEM_CHARACTERS) for item in items[:_MAX_ITEMS]), *more)


def _state_of(task: Task) -> str:
    if task.merging:
        return "being merged"
    return "blocked" if task.blocked else task.status.replace("_", " ")
