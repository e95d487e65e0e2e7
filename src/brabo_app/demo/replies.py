"""The model's side of the demo: each conversation's replies, in order."""

import re
from importlib import resources
from typing import Any

from brabo_app.testing.script import Say, call
from brabo_core.turn.messages import ToolCall

BRIEF = "A small HTTP service to post notes and list them. Python's standard library only."
_TESTS = "python3 -m unittest discover"
_, *_PARTS = re.split(r"(?m)^=== (.+)\n", (resources.files(__package__) / "service.txt").read_text(encoding="utf-8"))
_FILES = dict(zip(_PARTS[::2], _PARTS[1::2], strict=True))


def _rule(title: str, description: str) -> ToolCall:
    return call("emit_artifact", type="business_rule", payload={"title": title, "description": description})


def _story(title: str, description: str, rules: list[str], *requirements: str) -> ToolCall:
    definitions = {"definition_of_ready": ["Its rules are recorded"], "definition_of_done": ["Its tests pass"]}
    return call(
        "create_story",
        epic_id="E1",
        title=title,
        description=description,
        rule_ids=rules,
        requirements=requirements,
        **definitions,
    )


def _write_and_test(*paths: str) -> list[ToolCall]:
    return [*(call("write_file", path=path, content=_FILES[path]) for path in paths), call("terminal", command=_TESTS)]


def _exposed(kind: str, signature: str, description: str) -> dict[str, str]:
    return {"kind": kind, "signature": signature, "description": description}


_CREATIVE = [
    Say(
        _rule("Post a note", "Anyone can post a note. A blank one is refused."),
        _rule("List the notes", "The notes are listed in the order in which they were posted."),
        call("declare_open_question", question="Is there a limit to a note's length?", suggestion="280 characters."),
    ),
    Say("Two rules are recorded. The brief does not say how long a note may be."),
    Say(_rule("Limit a note's length", "A note of 280 characters is accepted, and one of 281 is refused.")),
    Say("The limit is now a rule."),
]
_PO = [
    Say(
        call("create_epic", title="Notes"),
        _story(
            "Keep notes",
            "Valid notes are kept in order.",
            ["R1", "R3"],
            "Blank is refused",
            "281 characters are refused",
        ),
        _story("Serve notes", "Notes are posted and listed over HTTP.", ["R1", "R2"], "A refused note is a 400"),
        call("create_task", story_id="S1", title="Store and validate notes", description="Add and list, in memory."),
        call("create_task", story_id="S2", title="Serve the notes over HTTP", description="POST and GET /notes."),
    ),
    Say("Every rule has a story, and each story one task."),
]
_MODULES = [
    {"name": "store", "responsibility": "Keeps notes. Owns notes_store/.", "stack": "Python, no dependencies"},
    {
        "name": "api",
        "responsibility": "HTTP. Owns notes_api/ and the README.",
        "stack": "Python, no dependencies",
        "depends_on": ["store"],
    },
]
_CONTRACTS = [
    {
        "module": "store",
        "exposes": [_exposed("function", "notes_store.NoteStore().add(text), .all()", "Raises InvalidNote.")],
    },
    {"module": "api", "exposes": [_exposed("route", "POST /notes, GET /notes", "A note is {id, text}.")]},
]
_ARCHITECT = [
    Say(
        call("create_module_map", modules=_MODULES),
        call(
            "assign_story_modules",
            stories=[{"story_id": "S1", "modules": ["store"]}, {"story_id": "S2", "modules": ["api"]}],
        ),
        call("declare_module_contracts", contracts=_CONTRACTS),
        call("choose_project_image", image="python:3.12-slim", network="none", rationale="Nothing is downloaded."),
    ),
    Say("The API depends on the store, and neither needs the network."),
]
_ASSIGNMENTS = [{"task_id": "T1", "module": "store"}, {"task_id": "T2", "module": "api"}]
_DEV_LEAD = [
    Say(
        call(
            "propose_execution_plan",
            tasks=_ASSIGNMENTS,
            setup_command="",
            test_command=_TESTS,
            rationale="The store comes first.",
        )
    ),
]
_STORE_DEVELOPER = [
    Say(*_write_and_test("notes_store/__init__.py", "notes_store/test_store.py")),
    Say(call("report_done", summary="Adds NoteStore, which refuses a blank note.")),
    Say(
        "QA is right: the limit was declared and never checked.",
        call(
            "edit_file",
            path="notes_store/__init__.py",
            old_text="        with self._lock:\n",
            new_text="        if len(text) > MAX_LENGTH:\n"
            '            raise InvalidNote(f"a note takes {MAX_LENGTH} characters at most")\n'
            "        with self._lock:\n",
        ),
        *_write_and_test("notes_store/test_length.py"),
    ),
    Say(call("report_done", summary="Adds NoteStore, which refuses a blank note and one over 280 characters.")),
]
_API_DEVELOPER = [
    Say(*_write_and_test("notes_api/__init__.py", "notes_api/__main__.py", "notes_api/test_api.py", "README.md")),
    Say(call("report_done", summary="Serves POST and GET /notes; a refused note is a 400.")),
]
_REJECTION = call(
    "emit_qa_verdict",
    verdict="changes_requested",
    summary="The tests pass, but R3 is not met.",
    items=["MAX_LENGTH is never checked. Refuse 281 characters, and test both 280 and 281."],
)
_TEST_PLAN = call("emit_test_plan", checks=["A valid note is kept", "A blank one, and one too long, are refused"])
_PLANNERS = {"Creative": _CREATIVE, "Product Owner": _PO, "Architect": _ARCHITECT, "Dev Lead": _DEV_LEAD}


def _approval(on_the_store: bool) -> ToolCall:
    tests = {"R1": "test_store.py", "R2": "T2" if on_the_store else "test_api.py", "R3": "test_length.py"}
    coverage = [{"rule_id": id, "evidence": test} for id, test in tests.items()]
    summary = "Each requirement is met and has a test."
    return call("emit_qa_verdict", verdict="approved", summary=summary, coverage=coverage)


def reply_to(request: dict[str, Any]) -> Say:
    system, first = (str(message["content"]) for message in request["messages"][:2])
    role, on_the_store = system.partition(".")[0], "(module store)" in first
    if "test planner" in role:
        return Say(_TEST_PLAN)
    if "QA" in role:
        unchecked = on_the_store and "len(text) > MAX_LENGTH" not in first
        return Say(_REJECTION if unchecked else _approval(on_the_store))
    developer = _STORE_DEVELOPER if on_the_store else _API_DEVELOPER
    script = next((replies for name, replies in _PLANNERS.items() if name in role), developer)
    return script[sum(message["role"] == "assistant" for message in request["messages"])]
