"""A team run that can be cut anywhere: planning, two tasks, a correction and two merges.

The model keeps no state. It reads from the conversation what is done, and looks before it repeats a call whose
outcome is unknown, as it is told to. So whatever happens twice was repeated by the system.
"""

import json
import re

from brabo_adapters.git.local_host import LocalGitHost
from brabo_app.testing import Say, call
from brabo_app.work.places import Places, project_id
from support.team import Team, approval, git, passing_test, rejection, rule, who_asks

CORRECTION = "Test the empty case."
EFFECTS = ["T1", "T1_empty", "T2"]
FILES = [".gitignore", "T1.txt", "T2.txt", "test_t1.py", "test_t1_empty.py", "test_t2.py"]
_LOOKS = {"creative": "list_business_rules", "po": "read_backlog"}


def _results(request):
    """Each call so far as its name, its arguments and what it was told."""
    messages = request["messages"]
    told = {each["tool_call_id"]: each["content"] for each in messages if each["role"] == "tool"}
    calls = [each for message in messages for each in message.get("tool_calls") or ()]
    return [(each["function"]["name"], each["function"]["arguments"], told[each["id"]]) for each in calls]


def _fate(request, *forms):
    """Of the latest attempt that was run."""
    asked = [(form.name, json.loads(form.arguments)) for form in forms]
    answers = [text for name, arguments, text in _results(request) if (name, json.loads(arguments)) in asked]
    last = next((text for text in reversed(answers) if not text.startswith("Not run")), None)
    return "to do" if last is None else "unknown" if "outcome is unknown" in last else "done"


def _plan(request, steps, look):
    left, results = [step for step in steps if _fate(request, step) != "done"], _results(request)
    if look and (doubted := [step for step in left if _fate(request, step) == "unknown"]):
        name, _, seen = results[-1]
        if name != look or _fate(request, call(look)) != "done" or seen.startswith("Not run"):
            return Say(call(look))
        titles = {step: json.loads(step.arguments) for step in doubted}
        made = [step for step, fields in titles.items() if _is_listed(fields.get("payload", fields)["title"], seen)]
        left = [step for step in left if step not in made]
    return Say(*left) if left else Say("That is my part.")


def _is_listed(title, listing):
    return bool(re.search(rf"\b{title}\b", listing))


def _develop(request, task):
    corrected = any(CORRECTION in str(each["content"]) for each in request["messages"] if each["role"] == "user")
    steps = []
    for name in [task, *[f"{task}_empty"] * corrected]:
        steps += [passing_test(name)] * (_fate(request, passing_test(name)) != "done")
        for file in (f"{task}.txt", "~/effects"):  # the policy allows the first, and the second waits for approval
            effect = call("terminal", command=f"echo {name} >> {file}")
            checked = call("terminal", command=f"grep -qsx {name} {file} || echo {name} >> {file}")
            steps += {"to do": [effect], "unknown": [checked], "done": []}[_fate(request, effect, checked)]
    return Say(*steps) if steps else Say(call("terminal", command="true"), call("report_done", summary="Done."))


class CarefulTeam(Team):
    def __init__(self, scratch):
        super().__init__(scratch)
        self.tasks = {"T1": "core", "T2": "api"}
        self.settings.setdefault("sandbox", "bubblewrap")
        self.server._server.handle_error = lambda *_: None  # a killed client leaves half a request

    def _respond(self, request):
        self.server.requests.clear()  # nobody reads them, and a benchmark makes thousands
        role, _, task = who_asks(request).partition(" ")
        if role == "dev":
            return _develop(request, task)
        if role == "qa":
            mended = task != "T1" or "test_t1_empty.py" in request["messages"][1]["content"]
            return approval(request) if mended else rejection(CORRECTION)
        steps = {"creative": [rule("Things are counted")], "po": self.backlog(), "architect": self.architecture()}
        return _plan(request, steps[role], _LOOKS.get(role)) if role in steps else super()._respond(request)


async def see_through(project, run):
    """Be the person: merge, and resume what was parked. Anything else in the inbox is a fault."""
    for _ in range(30):
        if (status := await run()).outcome == "done":
            return
        assert status.inbox, f"{status.outcome}, with nothing in the inbox"
        for item in status.inbox:
            verb = item.commands[0].split()[0]
            assert item.kind == "merge" or "It crashed again" in item.title + item.detail, item
            ways = {
                "diff": project.merge,
                "continue": project.continue_turn,
                "unblock": project.unblock,
                "resume-gate": project.resume_gate,
            }
            await ways[verb](item.id)
    raise AssertionError(f"It never ends: {status.inbox}")


async def check_outcome(brabo, folder):
    """Assert that it ended as an undisturbed run does. Returns how often the person had to resume it."""
    project, places = brabo.project(folder), Places(project_id(folder, 1), folder, brabo.settings)
    events = [entry.event async for entry in project.log()]
    host = LocalGitHost(places.repository)

    def count(type):
        return sum(event.type == type for event in events)

    assert await project.verify() == len(events)
    for tallies in ([places.sandbox_home / "effects"], folder.glob("T?.txt")):
        assert (ran := sorted("".join(each.read_text() for each in tallies).split())) == EFFECTS, f"effects: {ran}"
    assert (files := git(folder, "ls-tree", "-r", "--name-only", "main").split()) == FILES, f"on main: {files}"
    assert not git(folder, "status", "--porcelain"), "the folder is not main"
    assert len(git(folder, "log", "--format=%s", "--grep=^Merge pull request").splitlines()) == 2, "merges"
    assert [pull.state for pull in await host.list()] == ["merged", "merged"], "pull requests"
    comments = [(number, each.text) for number in (1, 2) for each in await host.comments(number)]
    assert len(set(comments)) == len(comments) == 5, f"QA three times and SecOps twice: {comments}"
    made = [count(type) for type in ("artifact.business_rule", "backlog.story_created", "backlog.task_created")]
    assert made == [1, 1, 2], f"rules, stories and tasks: {made}"
    codes = [getattr(event, "code", "") for event in events if event.type in ("work.failed", "task.blocked")]
    assert set(codes) <= {"parked"}, f"failures: {codes}"
    return len(codes)
