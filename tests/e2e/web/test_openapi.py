"""The document tells the truth, and no request that it suggests breaks the server."""

import os
import sys

import anyio
import jsonschema
import pytest
from support.web import PREFIX, served

from brabo_app.web.table import ROUTES

pytestmark = pytest.mark.anyio

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
EXAMPLES = os.environ.get("BRABO_TEST_FUZZ_EXAMPLES", "5")
CONFIG = """
[parameters]
"path.project" = "app"
"""
KNOWN_IDS = """
"path.agent" = "po"
"path.task" = "T1"
"path.story" = "S1"
"""


async def test_every_view_of_a_real_project_fits_its_schema(team):
    await team.run()
    async with served(team) as site:
        document = (await site.api.get(f"{site.url}/api/openapi.json")).json()
        assert document["servers"] == [{"url": f"{PREFIX}/api"}]
        checked = 0
        for row in (row for row in ROUTES if row.verb == "GET"):
            content = document["paths"]["/projects/{project}" + row.path]["get"]["responses"]["200"]["content"]
            response = await site.api.get(row.path[1:].format(agent="po", task="T1", position=1, index=0))
            if response.status_code == 200:
                schema = content["application/json"]["schema"]
                jsonschema.Draft202012Validator({**schema, "components": document["components"]}).validate(
                    response.json()
                )
                checked += 1
    assert checked >= 14
    assert "pull_request" in document["components"]["schemas"]["TaskView"]["required"]


@pytest.mark.parametrize("ids", ["", KNOWN_IDS], ids=["any ids", "known ids"])
async def test_schemathesis_finds_no_server_error(team, tmp_path, ids):
    await team.run()
    (tmp_path / "schemathesis.toml").write_text(CONFIG + ids)
    async with served(team, prefix="") as site:  # a host's own router would answer some of the paths
        command = [
            *(sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"),
            *(f"{site.url}/api/openapi.json", "--url", f"{site.url}/api", "-H", "Authorization: Bearer owner"),
            *("--checks", CHECKS, "--phases", "fuzzing", "--max-examples", EXAMPLES, "--seed", "1"),
            *("--exclude-operation-id", "events", "--suppress-health-check", "all", "--request-timeout", "60"),
        ]
        ran = await anyio.run_process(command, cwd=tmp_path, check=False, env=os.environ | {"NO_PROXY": "127.0.0.1"})
    assert ran.returncode == 0, ran.stdout.decode() + ran.stderr.decode()
    assert f"Tested: {len(ROUTES) + 1}" in ran.stdout.decode()
