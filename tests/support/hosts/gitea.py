"""The real Gitea, from BRABO_TEST_GITEA or PATH. One server, under a sub-path, serves a whole test process."""

import atexit
import functools
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from brabo_adapters.hosts.gitea import Gitea
from support import absent
from support.hosts import Hosted

CONFIGURATION = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {url}/
LOCAL_ROOT_URL = {url}/
USE_SUB_URL_PATH = true
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = Warn
"""


@pytest.fixture
def gitea():
    program = os.environ.get("BRABO_TEST_GITEA") or shutil.which("gitea")
    if not program:
        absent("Gitea is not installed; put it on PATH or in BRABO_TEST_GITEA.")
    return _started(program)


@functools.cache
def _started(program):
    server = GiteaServer(program)
    atexit.register(server.stop)
    server.start()
    return server


class GiteaServer:
    def __init__(self, program):
        self._folder, self._process, self._numbers = Path(tempfile.mkdtemp(prefix="gitea-")), None, itertools.count(1)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/code"
        (self._folder / "app.ini").write_text(CONFIGURATION.format(folder=self._folder, port=port, url=self.url))
        self._command = [program, "--config", self._folder / "app.ini", "--work-path", self._folder]
        self._options = {"env": {"PATH": os.environ["PATH"], "HOME": str(self._folder), "USER": "git"}, "text": True}

    def start(self):
        self._run("migrate")
        account = ("--username", "person", "--email", "person@example.invalid", "--random-password")
        self._run("admin", "user", "create", *account, "--must-change-password=false")
        self.token = self.new_token("all")
        with (self._folder / "output").open("w") as log:
            self._process = subprocess.Popen([*self._command, "web"], stdout=log, stderr=log, **self._options)
        self._client = httpx.Client(base_url=f"{self.url}/api/v1", trust_env=False, timeout=60)
        self._client.headers["Authorization"] = f"token {self.token}"
        deadline = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                return self.call("GET", "/version")
            time.sleep(0.05)
        return pytest.fail(f"Gitea did not start: {(self._folder / 'output').read_text()}")

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def new_token(self, scopes):
        named = ("--username", "person", "--token-name", f"token{next(self._numbers)}")
        return self._run("admin", "user", "generate-access-token", *named, "--scopes", scopes, "--raw").split()[-1]

    def call(self, method, path, body=None):
        for _ in range(300):
            response = self._client.request(method, path, json=body)
            if "try again later" not in response.text:
                break
            time.sleep(0.1)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def create(self):
        """An empty private repository."""
        name = f"app{next(self._numbers)}"
        self.call("POST", "/user/repos", {"name": name, "private": True})
        return GiteaRepository(self, f"person/{name}")

    def _run(self, *arguments):
        done = subprocess.run([*self._command, *arguments], capture_output=True, **self._options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


class GiteaRepository(Hosted):
    def __init__(self, server, path):
        super().__init__(Gitea, f"{server.url}/{path}", server.token)
        self.call = lambda method, route, body=None: server.call(method, f"/repos/{path}{route}", body)

    def merge(self, number, style="merge"):
        self.call("POST", f"/pulls/{number}/merge", {"Do": style, "delete_branch_after_merge": True})

    def protect(self, branch="main"):
        """No pushes, and no merge without an approval."""
        self.call("POST", "/branch_protections", {"rule_name": branch, "required_approvals": 1})

    def allow_only(self, style):
        flags = {
            "allow_merge_commits": False,
            "allow_squash_merge": style == "squash",
            "allow_rebase": style == "rebase",
        }
        self.call("PATCH", "", {"has_pull_requests": True, **flags})

    def say(self, number, text):
        self.call("POST", f"/issues/{number}/comments", {"body": text})
