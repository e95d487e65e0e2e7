"""The tests' own PostgreSQL. Name the fixtures that you use in your module: `postgres_url = postgres.postgres_url`.

`postgres_url` is an empty database on a server that the tests of one process share. `postgres_server` is a
server for one test alone, which it may stop or restart.

The programs are looked for in BRABO_TEST_POSTGRES (a `bin` folder), then on PATH, then where Debian puts them.
"""

import atexit
import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

import pytest

from support import absent

PASSWORD = "tests-own-password"
_SETTINGS = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "shared_buffers": "32MB"}


def _programs():
    if chosen := os.environ.get("BRABO_TEST_POSTGRES"):
        folders = [Path(chosen)]
    else:
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        folders = [*map(Path, os.get_exec_path()), *debian]
    found = next((folder for folder in folders if (folder / "initdb").exists()), None)
    return found or absent("PostgreSQL is not installed; set BRABO_TEST_POSTGRES to its bin folder")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """A context manager. Without `durable` it skips fsync, which only a crash of the machine would notice."""

    def __init__(self, *, durable=False):
        self.programs = _programs()
        self.port = _free_port()
        self._settings = {**_SETTINGS, "port": self.port, "fsync": "on" if durable else "off"}
        self._names = (f"test_{n}" for n in itertools.count())
        nobody = pwd.getpwnam("nobody")
        # PostgreSQL refuses to run as root.
        self._account = {} if os.geteuid() else {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self._process = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="brabo-postgres-", dir="/tmp"))
        try:
            self._initialise()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    def url(self, database="postgres"):
        return f"postgresql://brabo:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database."""
        name = next(self._names)
        sql(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        import psycopg

        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        with (self.folder / "log").open("a") as log:
            self._process = self._run("postgres", "-D", "data", *settings, stdout=log, stderr=log)
        deadline = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                return sql(self.url(), "SELECT 1")
            except psycopg.OperationalError:
                time.sleep(0.02)
        raise RuntimeError(f"PostgreSQL did not start:\n{(self.folder / 'log').read_text()}")

    def stop(self, *, crash=False):
        """With `crash`, it writes no checkpoint, and the next start recovers from its write-ahead log."""
        if self._process is not None:
            self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._process.wait(60)
            self._process = None

    def restart(self, *, crash=False):
        """Blocks: from async code, call it with `asyncio.to_thread`."""
        self.stop(crash=crash)
        self.start()

    def _initialise(self):
        (self.folder / "password").write_text(PASSWORD)
        if self._account:
            for path in (self.folder, self.folder / "password"):
                os.chown(path, self._account["user"], self._account["group"])
        options = ["--username=brabo", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--locale=C"]
        initdb = self._run("initdb", "data", "--no-sync", *options, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output, _ = initdb.communicate()
        assert not initdb.returncode, output.decode()

    def _run(self, program, *arguments, **streams):
        command = [self.programs / program, *arguments]
        return subprocess.Popen(command, cwd=self.folder, env={"LC_ALL": "C"}, **self._account, **streams)


def sql(url, statement, values=None):
    """Run it on a connection of its own, and return its rows."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values)
        return cursor.fetchall() if cursor.description else []


@cache
def _shared_server():
    server = Server().__enter__()
    atexit.register(server.__exit__)
    return server


@pytest.fixture
def postgres_url():
    server = _shared_server()
    url = server.new_database()
    yield url
    sql(server.url(), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture
def postgres_server():
    with Server() as server:
        yield server
