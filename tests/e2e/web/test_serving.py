"""`brabo serve` and the example host, each in a process of its own."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from support.team import BRIEF
from support.web import PATIENCE, code
from websockets.sync.client import connect

from brabo_app.web.local import bound

EXAMPLE = Path(__file__).parents[3] / "examples/fastapi-host"


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            with httpx.Client(timeout=PATIENCE, trust_env=False) as client:
                yield process, client
        finally:
            process.kill()


def read_until(lines, text):
    assert any(text in line for line in lines)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_serve_admits_its_token_or_its_cookie_and_stops_cleanly(team, stop):
    twin = team.folder.parent / "elsewhere/app"
    command = [*team.command("serve", "--port", "0", *team.run_arguments()[2:]), "--dir", twin]
    with started(command) as (process, client):
        app, other, link, token = (process.stdout.readline().split()[-1] for _ in range(4))
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/api/projects/app", app) and other == f"{app}-2"
        assert code(client.get(f"{app}/run")) == (401, "unauthenticated")
        assert code(client.get(f"{app}/run", headers={"authorization": b"Bearer \xe9"})) == (401, "unauthenticated")
        stale = client.get(link[:-1], follow_redirects=True)
        assert stale.status_code == 401 and '<p id="why">Use the link or the token that `brabo serve`' in stale.text
        assert client.post(f"{app}/run", json={"brief": BRIEF}, headers={"authorization": f"Bearer {token}"}).is_success

        cookie = client.get(link).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie and token not in cookie
        console = client.get(link, follow_redirects=True)
        assert f'href="{console.url.path}projects/app-2"' in console.text
        assert client.get(f"{console.url}api/projects/app/run").is_success
        for elsewhere in ("/", "/console/", "/console/guess/"):
            assert "cookie" not in client.build_request("GET", f"http://127.0.0.1:1{elsewhere}").headers
        assert code(client.post(f"{app}/retry", headers={"origin": "http://127.0.0.1:1"})) == (403, "foreign_origin")
        with client.stream("GET", f"{console.url}api/projects/app/events") as stream:
            read_until(lines := stream.iter_lines(), "turn.ended")
            process.send_signal(stop)
            list(lines)
        assert (process.wait(PATIENCE), process.stderr.read()) == (0, "")
    assert "run.stopped" in team.cli("log").stdout


def test_serve_gives_a_runner_its_address_and_says_that_it_has_no_model(team):
    with started(team.command("serve", "--port", "0", "--sandbox", "runner")) as (process, _):
        *_, runner, model = (process.stdout.readline() for _ in range(5))
        with connect(runner.partition("brabo runner ")[2].strip(), proxy=None, open_timeout=PATIENCE) as socket:
            assert socket.ping().wait(PATIENCE)
        assert "--model PROVIDER:MODEL" in model


def test_serve_says_when_its_port_is_taken(team):
    with bound(0) as taken:
        ran = team.cli("serve", "--port", str(taken.getsockname()[1]))
    assert ran.returncode == 1 and "choose another with --port" in ran.stderr


@pytest.mark.parametrize("absent", ["starlette", "uvicorn"])
def test_serve_names_the_extra_that_it_lacks(absent):
    script = f"import sys; sys.modules[{absent!r}] = None; from brabo_app.cli import main; main(['serve'])"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=PATIENCE)
    assert ran.returncode == 1 and ran.stderr.endswith("needs an extra: pip install 'brabo[web]'.\n")


def test_the_example_host_mounts_it_with_its_own_users(team, tmp_path):
    settings = {f"BRABO_{name.upper()}": str(value) for name, value in team.settings.items()}
    own = {"LEAD_TOKEN": "one", "GUEST_TOKEN": "two", "PYTHONPATH": str(EXAMPLE), "PYTHONDONTWRITEBYTECODE": "1"}
    lead, guest = ({"authorization": f"Bearer {token}"} for token in ("one", "two"))
    command = [sys.executable, "-m", "uvicorn", "host:app", "--port", "0", "--no-access-log"]
    with started(command, cwd=tmp_path, env=os.environ | settings | own) as (process, client):
        url = next(found[0] for line in process.stderr if (found := re.search(r"http://127\.0\.0\.1:\d+", line)))
        shop = f"{url}/brabo/api/projects/shop"
        assert code(client.get(f"{shop}/run")) == (401, "unauthenticated")
        assert code(client.get(f"{url}/brabo/api/projects/billing/run", headers=guest)) == (401, "unauthenticated")
        assert code(client.post(f"{shop}/run", json={"brief": BRIEF}, headers=guest)) == (403, "forbidden")
        assert client.post(f"{shop}/run", json={"brief": BRIEF}, headers=lead).status_code == 202
        with client.stream("GET", f"{shop}/events", headers=guest) as stream:
            read_until(stream.iter_lines(), "turn.ended")
        assert client.get(f"{url}/waiting", headers=guest).json() == {"shop": ["Are these rules ready for the PO?"]}
        assert client.get(url, auth=("lead", "two")).status_code == 401
        console = client.get(url, auth=("guest", "two"), follow_redirects=True)
        assert (console.status_code, console.url.path) == (200, "/brabo/projects/shop") and BRIEF in console.text
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0
    team.folder = tmp_path / "projects/shop"
    assert "run.stopped" in team.cli("log").stdout
