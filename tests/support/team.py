"""A project whose model is scripted, over real HTTP. Each agent does its job plainly unless a test says otherwise."""

import functools
import json
import re
import subprocess
import sys
from collections import defaultdict

import anyio.from_thread

from brabo_adapters.brokers.bubblewrap import BubblewrapBroker
from brabo_adapters.git.local_host import LocalGitHost
from brabo_app import Brabo
from brabo_app.testing import ModelServer, Say, call
from brabo_app.work.places import Places, project_id
from support import absent

BRIEF = "Count things."
TESTS = "python3 -m unittest discover"
MODEL = "openai-compatible:scripted"
_WORKERS = {"QA": "qa", "test planner": "strategy", "performance and security reviewer": "specialist"}
_ROLES = {
    "write the CI workflow": "infra-workflows",
    "Creative": "creative",
    "Product Owner": "po",
    "UX Designer": "ux-designer",
    "Architect": "architect",
    "Staff": "staff",
    "Infra Lead": "infra",
    "Dev Lead": "dev-lead",
    "AppSec": "appsec",
    "lawyer": "legal",
    "Psychologist": "psychologist",
    "Anamnesis": "anamnesis",
}


@functools.cache
def sandbox_problem():

    with anyio.from_thread.start_blocking_portal() as portal:
        return portal.call(BubblewrapBroker().problem)


def needs_sandbox():
    if problem := sandbox_problem():
        absent(problem)


def rule(title, description="It holds."):
    return call("emit_artifact", type="business_rule", payload={"title": title, "description": description})


def story(title, rules=("R1",), **changes):
    fields = {"epic_id": "E1", "title": title, "description": "A story.", "rule_ids": list(rules)}
    lists = {"requirements": ["It counts"], "definition_of_ready": ["Known"], "definition_of_done": ["Tested"]}
    return call("create_story", **fields | lists | changes)


def passing_test(name, body="pass"):
    content = f"import unittest\n\n\nclass Test(unittest.TestCase):\n    def test_it(self):\n        {body}\n"
    return call("write_file", path=f"test_{name.lower()}.py", content=content)


def work(*calls, summary="Done."):
    """A developer's round: the calls, a command that passes, and the report."""
    return [Say(*calls, call("terminal", command="true")), Say(call("report_done", summary=summary))]


def approval(request):
    rules = re.findall(r"R\d+", "".join(re.findall(r"Its rules: .*", request["messages"][1]["content"])))
    coverage = [{"rule_id": id, "evidence": "Its unit test."} for id in rules]
    return Say(call("emit_qa_verdict", verdict="approved", summary="Fine.", coverage=coverage))


def rejection(item="Test the empty case."):
    return Say(call("emit_qa_verdict", verdict="changes_requested", summary="Not yet.", items=[item]))


def git(folder, *arguments):
    identity = ["-c", "user.name=person", "-c", "user.email=person@example.invalid", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def who_asks(request):
    system, first = (str(message["content"]) for message in request["messages"][:2])
    role = system.partition(".")[0]
    if planner := next((name for title, name in _ROLES.items() if title in role), None):
        return planner
    worker = next((name for title, name in _WORKERS.items() if title in role), "dev")
    return f"{worker} {re.search(r'T[0-9]+', first)[0]}"


class Team:
    def __init__(self, tmp_path):
        self.folder, self.home = tmp_path / "app", tmp_path / "home"
        self.tasks = {"T1": "core"}
        self.depends = {}
        self.setup, self.tests, self.network = "", TESTS, "none"
        self.says = defaultdict(list)
        """By `creative`, `dev T1`, `qa T1`, `strategy T1`, `specialist T1`…: replies or functions, used first."""
        self.server = ModelServer(self._respond)
        self.settings = {"model": MODEL, "base_url": self.server.url, "home": self.home}
        self._brabo = None
        if sandbox_problem():
            self.settings["sandbox"] = "local"
            self.permit()

    @property
    def project(self):
        self._brabo = self._brabo or Brabo(**self.settings)
        return self._brabo.project(self.folder)

    @property
    def places(self):
        return Places(project_id(self.folder, 1), self.folder, Brabo(home=self.home).settings)

    @property
    def host(self):
        return LocalGitHost(self.places.repository)

    async def restart(self, **settings):
        """As a new process would find it."""
        if self._brabo:
            await self._brabo.aclose()
        self._brabo, self.settings = None, self.settings | settings

    def permit(self, **lists):
        self.places.permissions.parent.mkdir(parents=True, exist_ok=True)
        unsandboxed = {"allow": ["Terminal()"]} if sandbox_problem() else {}
        self.places.permissions.write_text(json.dumps(unsandboxed | lists))

    async def run(self):
        status = await self.project.run(BRIEF, auto=True)
        assert status.outcome != "unfinished", "a project is always done, due or in the inbox"
        return status

    async def plan_waits(self):
        """Up to the plan, with every story still a draft."""
        await self.project.run(BRIEF)
        await self.project.approve("ready")
        return await self.project.run()

    async def tools_say(self, agent, *calls):
        """Have an active agent make these calls in one reply, and return their results."""
        self.says[agent] = [Say(*calls), Say("Done.")]
        await self.project.chat(agent, "Go on.")
        return self.told(agent, "tool")[-len(calls) :]

    def tool_names(self, who):
        return {tool["function"]["name"] for tool in self.requests(who)[-1].get("tools", ())}

    async def finish(self):
        status = await self.run()
        while merges := [item for item in status.inbox if item.kind == "merge"]:
            for item in merges:
                await self.project.merge(item.id)
            status = await self.run()
        return status

    async def events(self, *types):
        return [entry.event async for entry in self.project.log(types=types or None)]

    def requests(self, who):
        return [request for request in self.server.requests if who_asks(request) == who]

    def told(self, who, role="user"):
        """What the conversation's latest request holds from the system's side, or from tools."""
        return [message["content"] for message in self.requests(who)[-1]["messages"] if message["role"] == role]

    def command(self, *arguments):
        return [sys.executable, "-m", "brabo_app", *arguments, "--dir", str(self.folder)]

    def run_arguments(self):
        sandbox = self.settings.get("sandbox", "bubblewrap")
        return "run", BRIEF, "--model", MODEL, "--base-url", self.server.url, "--sandbox", sandbox

    def cli(self, *arguments):
        return subprocess.run(self.command(*arguments), capture_output=True, text=True, stdin=subprocess.DEVNULL)

    def plan(self, **changes):
        tasks = [{"task_id": id, "module": module} for id, module in self.tasks.items()]
        fields = {"tasks": tasks, "setup_command": self.setup, "test_command": self.tests, "rationale": "In order."}
        return call("propose_execution_plan", **fields | changes)

    def backlog(self):
        tasks = [call("create_task", story_id="S1", title=f"Task {id[1:]}", description="Do it.") for id in self.tasks]
        return [call("create_epic", title="Counting"), story("Count"), *tasks]

    def architecture(self):
        names = list(dict.fromkeys(self.tasks.values()))
        modules = [
            {
                "name": name,
                "responsibility": "Counts.",
                "stack": "Python, no dependencies",
                "depends_on": self.depends.get(name, []),
            }
            for name in names
        ]
        contracts = [
            {
                "module": name,
                "exposes": [{"kind": "function", "signature": f"{name}.count()", "description": "A count."}],
            }
            for name in names
        ]
        return [
            call("create_module_map", modules=modules),
            call("assign_story_modules", stories=[{"story_id": "S1", "modules": names}]),
            call("declare_module_contracts", contracts=contracts),
            call("choose_project_image", image="python:3.12-slim", network=self.network, rationale="It is Python."),
        ]

    def _respond(self, request):
        who, messages = who_asks(request), request["messages"]
        if self.says[who]:
            said = self.says[who].pop(0)
            return said(request) if callable(said) else said
        role, _, task = who.partition(" ")
        if role == "qa":
            return approval(request)
        if role in ("psychologist", "anamnesis"):
            return Say(call("emit_hypotheses", hypotheses=[]) if role == "psychologist" else call("skip_proficiency"))
        if role == "strategy":
            return Say(call("emit_test_plan", checks=["Count nothing, and get 0."]))
        if role == "specialist":
            return Say(call("emit_performance_security_verdict", verdict="approved", summary="Safe enough."))
        last = str(messages[-1]["content"])
        if role == "dev":
            reports = messages[-1]["role"] == "tool" and not re.search("interrupted|no command has exited", last)
            return work(passing_test(task, f"pass  # after {len(messages)}"))[reports]
        if role == "dev-lead" and not re.search("has blocked|has stalled", str(messages[-2:])):
            return Say(self.plan())
        has_spoken = any(message["role"] == "assistant" for message in messages) and "was interrupted" not in last
        if role not in ("creative", "po", "architect") or has_spoken:
            return Say("That is my part.")
        return Say(
            *{"creative": [rule("Things are counted")], "po": self.backlog(), "architect": self.architecture()}[role]
        )
