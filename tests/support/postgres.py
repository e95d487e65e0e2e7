"""The tests' own PostgreSQL. Name the fixtures that you use in your module: `postgres_url = postgres.postgres_url`.

`postgres_url` is an empty database on a server that the tests of one process share. `postgres_server` is a
server for one test alone, which it may stop or restart.

The programs are looked for in BRABO_TEST_POSTGRES (a `bin` folder), then on PATH, then where Debian puts them.
"""

import asyncio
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
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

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
    found = next(((folder / "initdb").resolve().parent for folder in folders if (folder / "initdb").exists()), None)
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
    """Run it on a connection of its own, and return the rows of its last statement."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values)
        while cursor.nextset():
            pass
        return cursor.fetchall() if cursor.description is not None else []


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


class Relay:
    """An async context manager: the way to a test's server, which can lose an answer or go silent."""

    def __init__(self, url):
        self._target = url
        self._port = urlsplit(url).port
        self._links = set()
        self._marker = None
        self.silent = False
        self.answers_lost = 0
        self.before_cutting = lambda: None

    def lose_answer_with(self, marker):
        """Cut the connection in place of the next answer that holds these bytes."""
        self._marker = marker

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._link, "127.0.0.1", 0)
        self.url = self._target.replace(f":{self._port}/", f":{self._server.sockets[0].getsockname()[1]}/")
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for writer in self._links:
            writer.close()
        await asyncio.sleep(0.01)

    async def _link(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
        self._links |= {to_client, to_server}
        await asyncio.gather(self._pass(from_client, to_server, False), self._pass(from_server, to_client, True))

    async def _pass(self, reader, writer, is_answer):
        with closing(writer), suppress(ConnectionError):
            while data := await reader.read(65536):
                if is_answer and self._marker and self._marker in data:
                    self._marker = None
                    self.answers_lost += 1
                    self.before_cutting()
                    return
                if not self.silent:
                    writer.write(data)
