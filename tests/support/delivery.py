"""What the tests of delivery share."""

import json
import random
from collections import defaultdict
from contextlib import contextmanager

from brabo_app.testing import ModelServer, Say, call
from support.team import MODEL, git, passing_test, who_asks, work

SECRET = "AKIA" + "".join(random.Random(1).choices("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", k=16))


def waiting(status):
    return [(item.kind, item.id) for item in status.inbox]


def write(path, content):
    return call("write_file", path=path, content=content)


def shell(command):
    return call("terminal", command=command)


def blocking(reason="The contract is unclear.", *calls):
    return Say(*calls, call("report_blocked", reason=reason))


def false_alarm(why="It is a fixture."):
    return Say(shell("true"), call("report_done", summary="Done.", false_alarm=why))


def unit_test(body="pass"):
    return json.loads(passing_test("any", body).arguments)["content"]


def existing(team, files, branch="develop"):
    """The person's repository, as it is before Brabo meets it."""
    team.folder.mkdir()
    git(team.folder, "init", "--initial-branch", branch)
    commit(team, files)


def commit(team, files):
    for path, content in files.items():
        (team.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (team.folder / path).write_text(content)
    git(team.folder, "add", "--all")
    git(team.folder, "commit", "--message", "Mine")


def task_command(team, change, *more):
    sandbox = team.settings.get("sandbox", "bubblewrap")
    return team.cli("task", change, "--model", MODEL, "--base-url", team.server.url, "--sandbox", sandbox, *more)


def rounds(*calls):
    """A round of work for each call."""
    return [reply for each in calls for reply in work(each)]


def conflicting_tasks(team, count, developers=5):
    """Each task adds its line to the end of one file, so all but the first of any that overlap conflict."""
    team.tasks = {f"T{n + 1}": f"m{n % developers}" for n in range(count)}
    for id in team.tasks:
        keep_both = work(shell("sed -i '/^[<=>]\\{7\\}/d' LINES"))
        team.says[f"dev {id}"] = [*work(passing_test(id), shell(f"echo {id} >>LINES")), *keep_both * count]


async def damage(team, status):
    """What `conflicting_tasks` must never leave."""
    history = git(team.folder, "log", "-p", "-m", "--all")
    found = {
        "not done": status.outcome != "done" and status.inbox,
        "failed or blocked": await team.events("work.failed", "task.blocked", "pr.merge_abandoned"),
        "lost lines": sorted((team.folder / "LINES").read_text().split()) != sorted(team.tasks),
        "lost files": [id for id in team.tasks if not (team.folder / f"test_{id.lower()}.py").exists()],
        "markers": "<<<<<<<" in history or ">>>>>>>" in history,
    }
    return {name: what for name, what in found.items() if what}


@contextmanager
def provider_errors(team):
    """Yields, by who asks, the (status, message) answers that come before the scripted ones."""
    errors = defaultdict(list)

    class Failing(ModelServer):
        def _answer(self, body):
            if queued := errors[who_asks(json.loads(body))]:
                status, message = queued.pop(0)
                return status, "application/json", json.dumps({"error": {"message": message}})
            return super()._answer(body)

    with Failing(team._respond) as team.server:
        team.settings["base_url"] = team.server.url
        yield errors
