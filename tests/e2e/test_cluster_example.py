"""The compose file's own commands and environment, as plain processes."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import yaml
from support import postgres
from support.team import BRIEF, MODEL, needs_sandbox

postgres_url = postgres.postgres_url

EXAMPLE = Path(__file__).parents[2] / "examples/cluster"
GIVEN = {"BRABO_MODEL": MODEL, "POSTGRES_PASSWORD": "secret", "LEAD_TOKEN": "lead", "GUEST_TOKEN": "guest"}


def services():
    text = re.sub(r"\$\{(\w+):[^}]*\}", lambda found: GIVEN.get(found[1], ""), (EXAMPLE / "compose.yaml").read_text())
    return yaml.safe_load(text)["services"]


def test_the_image_copies_what_exists_and_its_services_share_a_volume():
    host, worker = services()["host"], services()["worker"]
    context = EXAMPLE / host["build"]["context"]
    copied = re.findall(r"(?m)^COPY (.+) \S+$", (context / host["build"]["dockerfile"]).read_text())
    assert copied and all((context / path).exists() for paths in copied for path in paths.split())
    assert host["volumes"] == worker["volumes"] == ["files:/data"]
    assert worker["environment"].items() < host["environment"].items()


def test_its_host_and_worker_take_a_brief(team, postgres_url, tmp_path):
    needs_sandbox()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    here = {"BRABO_HOME": str(team.home), "BRABO_STORE": postgres_url, "BRABO_BASE_URL": team.server.url}
    programs = {"uvicorn": "uvicorn", "brabo": "brabo_app"}
    with ExitStack() as stack:
        for name in ("worker", "host"):
            program, *arguments = (service := services()[name])["command"]
            local = [f"--app-dir={EXAMPLE.parent / 'fastapi-host'}", "--host=127.0.0.1", f"--port={port}"]
            command = [sys.executable, "-m", programs[program], *arguments, *(local if name == "host" else ())]
            environment = {**os.environ, **service["environment"], **here}
            stack.callback(stack.enter_context(subprocess.Popen(command, cwd=tmp_path, env=environment)).terminate)
        url = f"http://127.0.0.1:{port}"
        client = stack.enter_context(httpx.Client(base_url=url, headers={"Authorization": "Bearer lead"}, timeout=60))
        waiting, deadline = None, time.monotonic() + 120
        while not (waiting and waiting.get("shop")) and time.monotonic() < deadline:
            time.sleep(0.1)
            with suppress(httpx.ConnectError):
                first, waiting = waiting is None, client.get("/waiting").json()
                if first:
                    client.post("/brabo/api/projects/shop/run", json={"brief": BRIEF}).raise_for_status()
    assert waiting == {"shop": ["Are these rules ready for the PO?"]}
