"""Git hosts on loopback: the real Gitea, and fakes of GitHub and GitLab with real git behind them.

A test asks for a repository, and plays the person who uses the host's own site:

    from support.hosts.gitea import gitea  # a fixture

    hosted = gitea.create()
    hosted.url, hosted.token, hosted.remote
    hosted.commit({"a.txt": "a"}), hosted.merge(1, "squash"), hosted.head()
"""

import tempfile
from base64 import b64encode
from pathlib import Path

from brabo_adapters.contracts.repository import commit_as_person, git
from brabo_core.ports.git import Remote


class Hosted:
    """One repository. A subclass adds `merge`, `protect`, `allow_only` and `say`."""

    def __init__(self, adapter, url, token):
        self.adapter, self.url, self.token = adapter, url, token
        self.remote = Remote(url, token)

    def git(self, folder, *arguments):
        basic = b64encode(f"person:{self.token}".encode()).decode()
        return git(folder, "-c", f"http.extraHeader=Authorization: Basic {basic}", *arguments)

    def head(self, branch="main"):
        listed = self.git(Path(tempfile.gettempdir()), "ls-remote", f"{self.url}.git", f"refs/heads/{branch}")
        return listed.partition("\t")[0]

    def clone(self, folder):
        self.git(folder.parent, "clone", f"{self.url}.git", folder.name)

    def commit(self, files, branch="main"):
        """Someone else pushes a commit."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            git(folder, "init")
            if self.head(branch):
                self.git(folder, "pull", f"{self.url}.git", branch)
            head = commit_as_person(folder, files)
            self.git(folder, "push", f"{self.url}.git", f"HEAD:refs/heads/{branch}")
            return head
