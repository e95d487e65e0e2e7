"""GitHub Enterprise Server's routes, with the fields that Brabo reads."""

from typing import ClassVar

from brabo_adapters.hosts.github import GitHub
from support.hosts.described import check_exchanges
from support.hosts.forge import Forge


class FakeGitHub(Forge):
    HEAD_REFERENCE = "refs/pull/{}/head"
    UNAUTHORIZED: ClassVar = {"message": "Bad credentials"}
    NOT_FOUND: ClassVar = {"message": "Not Found"}
    ROUTES = (
        ("GET", "", "repository"),
        ("GET", "/pulls", "list_pulls"),
        ("POST", "/pulls", "create_pull"),
        ("GET", r"/pulls/(\d+)", "get_pull"),
        ("PATCH", r"/pulls/(\d+)", "update_pull"),
        ("PUT", r"/pulls/(\d+)/merge", "merge_pull"),
        ("GET", r"/issues/(\d+)/comments", "list_comments"),
        ("POST", r"/issues/(\d+)/comments", "create_comment"),
    )

    def __init__(self, folder):
        super().__init__(GitHub, folder, "", "acme/app", "/api/v3/repos/acme/app")

    def __exit__(self, *_):
        super().__exit__()
        check_exchanges(self.exchanges)

    def repository(self, _):
        flags = {"allow_merge_commit": "merge", "allow_squash_merge": "squash", "allow_rebase_merge": "rebase"}
        return 200, {"id": 1, "archived": False, **{flag: style in self.styles for flag, style in flags.items()}}

    def list_pulls(self, request):
        state, head = request.query.get("state", "open"), request.query.get("head")
        pulls = [self._simple(self.pull(number)) for number in reversed(self.pulls)]
        wanted = [each for each in pulls if state in ("all", each["state"]) and head in (None, each["head"]["label"])]
        return self.page(request, wanted, 30)

    def create_pull(self, request):
        asked = request.json
        if pull := self.add(asked["head"], asked["base"], asked["title"], asked.get("body")):
            return 201, self._full(pull)
        error = {"resource": "PullRequest", "code": "custom", "message": "A pull request already exists."}
        return 422, {"message": "Validation Failed", "errors": [error]}

    def get_pull(self, _, pull):
        data, self.unchecked = self._full(pull), max(self.unchecked - 1, 0)
        return 200, data

    def update_pull(self, request, pull):
        pull.state = request.json["state"]
        return 200, self._full(pull)

    def merge_pull(self, request, pull):
        style, obstacle = request.json.get("merge_method", "merge"), self.obstacle(pull)
        if pull.state == "open" and request.json.get("sha", pull.head) != pull.head:
            return 409, {"message": "Head branch was modified. Review and try the merge again."}
        if obstacle == "not_approved":
            return 405, {"message": "At least 1 approving review is required by reviewers with write access."}
        if obstacle or style not in self.styles:
            return 405, {"message": "Pull Request is not mergeable"}
        self.merge(pull.number, style)
        return 200, {"sha": pull.landed, "merged": True, "message": "Pull Request successfully merged"}

    def list_comments(self, request, pull):
        return self.page(request, [{"user": {"login": who}, "body": text} for who, text in pull.comments], 30)

    def create_comment(self, request, pull):
        self.say(pull.number, request.json["body"])
        return 201, {"user": {"login": "person"}, "body": request.json["body"]}

    def _full(self, pull):
        return {**self._simple(pull), "mergeable": None if self.unchecked else self.obstacle(pull) != "conflict"}

    def _simple(self, pull):
        owner, repository = ("other", 2) if pull.fork else ("acme", 1)
        return {
            "number": pull.number,
            "title": pull.title,
            "body": pull.body or None,
            "user": {"login": "other" if pull.fork else "person"},
            "state": "open" if pull.state == "open" else "closed",
            "merged_at": "2026-01-01T00:00:00Z" if pull.landed else None,
            "merge_commit_sha": pull.landed or "e" * 40,
            "html_url": f"{self.url}/pull/{pull.number}",
            "head": {
                "ref": pull.branch,
                "label": f"{owner}:{pull.branch}",
                "sha": pull.head,
                "repo": {"id": repository},
            },
            "base": {"ref": pull.target, "sha": pull.base, "repo": {"id": 1}},
        }
