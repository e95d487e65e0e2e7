"""What a whole project sends to the model: python benchmarks/shortener.py [REQUESTS.json]

Replays the model-written replies of one run through the `brabo` command, on real git and bubblewrap. The replies do
not react to a prompt, so this measures what is sent, and not how well a model would do with it.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from brabo_app.testing import ModelServer, Say, ScriptError, call

RECORDING = json.loads((Path(__file__).parent / "shortener" / "replies.json").read_text(encoding="utf-8"))
CHARACTERS_PER_TOKEN = 4
WAITING = 3
LARGEST = 12
ROLE_BY_TOOL = {
    "create_epic": "po",
    "create_module_map": "architect",
    "propose_infra_pr": "infra",
    "emit_infra_delegation_result": "infra-workflows",
    "propose_execution_plan": "dev-lead",
    "emit_threat_model": "appsec",
    "report_done": "developer",
    "emit_test_plan": "qa-strategy",
    "emit_performance_security_verdict": "qa-performance-security",
    "emit_qa_verdict": "qa-automation",
}
KINDS = {"tools": "schemas", "system": "system", "user": "briefings", "assistant": "replies", "tool": "tool output"}


def role_of(request):
    names = (tool["function"]["name"] for tool in request["tools"])
    return next((ROLE_BY_TOOL[name] for name in names if name in ROLE_BY_TOOL), "creative")


def conversation_of(request):
    told = "\n".join(message["content"] for message in request["messages"] if message["role"] == "user")
    return " ".join([role_of(request), *re.findall(r"(?m)^## (?:Task|Story)\n([TS]\d+)", told)[:1]])


class Person:
    def __init__(self, root):
        self._root = root

    def brabo(self, *arguments):
        command = [Path(sys.executable).with_name("brabo"), *arguments, "--dir", self._root / "app"]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("BRABO_")}
        environment["BRABO_HOME"] = str(self._root / "home")
        done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode not in (0, WAITING):
            sys.exit(f"brabo {arguments[0]} exited {done.returncode}:\n{done.stdout}{done.stderr}")
        return done

    def status(self):
        return json.loads(self.brabo("status", "--json").stdout)

    def unblock(self, task):
        """Returns whether it was blocked."""
        blocked = any((item["kind"], item["id"]) == ("blocked", task) for item in self.status()["inbox"])
        if blocked:
            self.brabo("unblock", task, RECORDING["notes"][task])
        return blocked

    def decide(self, item):
        match item["kind"]:
            case "question":
                self.brabo("answer", item["id"], RECORDING["answers"][item["id"]])
            case "merge":
                self.brabo("merge", item["id"])
            case "ready" | "approval":
                self.brabo("approve", item["id"])
            case "blocked" if item["id"] in RECORDING["notes"]:
                self.unblock(item["id"])
            case _:
                sys.exit(f"The recording has no decision for {item}")

    def lead(self, url):
        options = ["--model", "openai-compatible:replay", "--base-url", url, "--sandbox", "bubblewrap"]
        brief = [RECORDING["brief"]]
        while self.brabo("run", *brief, *options).returncode == WAITING:
            brief = []
            for item in self.status()["inbox"]:
                self.decide(item)


class Replies:
    """Each conversation's in order. One with a condition answered a detour, and is passed over without it."""

    def __init__(self, person):
        self._person = person
        self.left = {name: list(replies) for name, replies in RECORDING["conversations"].items()}

    def __call__(self, request):
        name = conversation_of(request)
        while self.left.get(name):
            reply = self.left[name].pop(0)
            if self._applies(reply, request):
                calls = (call(each["name"], **each["arguments"]) for each in reply.get("calls", ()))
                return Say(reply.get("text", ""), *calls)
        raise ScriptError(f"No reply is left for {name}, after: {request['messages'][-1]['content'][-500:]}")

    def _applies(self, reply, request):
        if task := reply.get("if_blocked"):
            return self._person.unblock(task)  # the person did so while this reply was being written
        return reply.get("if_told", "") in request["messages"][-1]["content"]


def size(part):
    return len(json.dumps(part, ensure_ascii=False))


def by_role(requests):
    """Characters by kind. A part is cacheable if an earlier request had it after the same parts, tools first."""
    seen, rows = {}, defaultdict(Counter)
    for request in requests:
        row, branch = rows[role_of(request)], seen
        row["calls"] += 1
        for kind, part in [("tools", request["tools"]), *((each["role"], each) for each in request["messages"])]:
            text = json.dumps(part)
            row.update({KINDS[kind]: size(part), "all": size(part), "uncached": 0 if text in branch else size(part)})
            branch = branch.setdefault(text, {})
    return rows


def by_name(requests):
    schemas, sections, outputs = Counter(), Counter(), Counter()
    for request in requests:
        schemas.update({tool["function"]["name"]: size(tool) for tool in request["tools"]})
        called = {}
        for message in request["messages"]:
            called |= {each["id"]: each["function"]["name"] for each in message.get("tool_calls") or ()}
            if message["role"] == "tool":
                outputs[called[message["tool_call_id"]]] += size(message)
            elif message["role"] in ("system", "user"):
                for section in filter(None, re.split(r"(?m)^(?=## )", message["content"])):
                    sections[section.split("\n")[0][3:] if section.startswith("## ") else "(no heading)"] += size(
                        section
                    )
    return {"Tool schemas": schemas, "Sections of prompts and briefings": sections, "Tool output": outputs}


def report(requests):
    rows = by_role(requests)
    total = sum(rows.values(), Counter())
    tokens, share = total["all"] // CHARACTERS_PER_TOKEN, 1 - total["uncached"] / total["all"]
    print(f"{total['calls']} calls, {tokens:,} input tokens (characters ÷ 4), {share:.1%} cacheable\n")
    columns = [*KINDS.values(), "all", "uncached"]
    print(f"{'Tokens by role':<24}{'calls':>6}", *(f"{column:>11}" for column in columns))
    for role, row in [*sorted(rows.items(), key=lambda item: -item[1]["all"]), ("all", total)]:
        print(f"{role:<24}{row['calls']:>6}", *(f"{row[column] // CHARACTERS_PER_TOKEN:>11,}" for column in columns))
    for title, sizes in by_name(requests).items():
        print(f"\n{title}, over all calls")
        for name, characters in sizes.most_common(LARGEST):
            print(f"{characters // CHARACTERS_PER_TOKEN:>9,}  {name}")


def main():
    with tempfile.TemporaryDirectory() as root:
        person = Person(Path(root))
        with ModelServer(replies := Replies(person)) as server:
            person.lead(server.url)
        merged = [task["id"] for task in person.status()["tasks"] if task["status"] == "done"]
    if sorted(merged) != RECORDING["tasks"]:
        sys.exit(f"Only {merged} of {RECORDING['tasks']} were merged.")
    print(f"All {len(merged)} tasks merged.")
    if unused := {name: len(left) for name, left in replies.left.items() if left}:
        print(f"Replies that were not asked for: {unused}")
    report(server.requests)
    for path in sys.argv[1:]:
        Path(path).write_text(json.dumps(server.requests, indent=1), encoding="utf-8")


if __name__ == "__main__":
    main()
