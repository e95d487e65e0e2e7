"""GitLab under a path prefix, with the project in a subgroup, and the fields that Brabo reads."""

import re
from typing import ClassVar

from brabo_adapters.hosts.gitlab import GitLab
from support.hosts.forge import Forge


class FakeGitLab(Forge):
    HEAD_REFERENCE = "refs/merge-requests/{}/head"
    UNAUTHORIZED: ClassVar = {"message": "401 Unauthorized"}
    NOT_FOUND: ClassVar = {"message": "404 Not found"}
    ROUTES = (
        ("GET", "", "project"),
        ("GET", "/merge_requests", "list_requests"),
        ("POST", "/merge_requests", "create_request"),
        ("GET", r"/merge_requests/(\d+)", "get_request"),
        ("PUT", r"/merge_requests/(\d+)", "update_request"),
        ("PUT", r"/merge_requests/(\d+)/merge", "accept_request"),
        ("GET", r"/merge_requests/(\d+)/notes", "list_notes"),
        ("POST", r"/merge_requests/(\d+)/notes", "create_note"),
    )

    def __init__(self, folder, prefix="/gitlab"):
        super().__init__(GitLab, folder, prefix, "acme/tools/app", "/api/v4/projects/acme%2Ftools%2Fapp")

    def project(self, _):
        squash = "always" if self.styles == ["squash"] else "default_off"
        return 200, {"id": 1, "archived": False, "merge_requests_enabled": True, "squash_option": squash}

    def list_requests(self, request):
        state, branch = request.query.get("state", "all"), request.query.get("source_branch")
        found = [self._basic(self.pull(number)) for number in reversed(self.pulls)]
        wanted = [each for each in found if state in ("all", each["state"]) and branch in (None, each["source_branch"])]
        return self.page(request, wanted, 20)

    def create_request(self, request):
        asked = request.json
        pull = self.add(asked["source_branch"], asked["target_branch"], asked["title"], asked["description"].strip())
        if not pull:
            return 409, {"message": ["Another open merge request already exists for this source branch"]}
        self._run_quick_actions(pull, pull.body)
        return 201, {**self._basic(pull), "diff_refs": None}

    def get_request(self, _, pull):
        status, self.unchecked = self.obstacle(pull) or "mergeable", max(self.unchecked - 1, 0)
        return 200, {**self._basic(pull), "detailed_merge_status": status, "diff_refs": {"base_sha": pull.base}}

    def update_request(self, request, pull):
        pull.state = {"close": "closed", "reopen": "open"}[request.json["state_event"]]
        return 200, self._basic(pull)

    def accept_request(self, request, pull):
        if self.obstacle(pull):
            return 405, {"message": "405 Method Not Allowed"}
        if request.json.get("sha", pull.head) != pull.head:
            return 409, {"message": f"SHA does not match HEAD of source branch: {pull.head}"}
        if self.styles == ["squash"] and not request.json.get("squash"):
            return 422, {"message": "Branch cannot be merged"}
        self.merge(pull.number, "squash" if request.json.get("squash") else "merge")
        return 200, self._basic(pull)

    def list_notes(self, request, pull):
        notes = [{"author": {"username": "person"}, "body": "added 1 commit", "system": True}]
        notes += [{"author": {"username": who}, "body": text, "system": False} for who, text in pull.comments]
        return self.page(request, notes if request.query.get("sort") == "asc" else notes[::-1], 20)

    def create_note(self, request, pull):
        self.say(pull.number, text := request.json["body"].strip())
        self._run_quick_actions(pull, text)
        return 201, {"author": {"username": "person"}, "body": text, "system": False}

    def _run_quick_actions(self, pull, text):
        if re.search(r"^/merge", text.replace("\r", ""), re.MULTILINE):
            self.merge(pull.number)

    def _basic(self, pull):
        return {
            "iid": pull.number,
            "title": pull.title,
            "description": pull.body or None,
            "author": {"username": "other" if pull.fork else "person"},
            "state": "opened" if pull.state == "open" else pull.state,
            "source_branch": pull.branch,
            "target_branch": pull.target,
            "source_project_id": 2 if pull.fork else 1,
            "target_project_id": 1,
            "sha": pull.head,
            "merge_commit_sha": pull.landed if pull.style in ("merge", "rebase") else None,
            "squash_commit_sha": pull.landed if pull.style == "squash" else None,
            "web_url": f"{self.url}/-/merge_requests/{pull.number}",
        }
