"""What an earlier version wrote still opens. A released format's file is never written again.

To write the present format's: PYTHONPATH=tests python tests/e2e/team/test_formats.py
"""

import json
import tempfile
from pathlib import Path

import anyio
import pytest
from support.careful_team import CarefulTeam, see_through

from brabo_app import Brabo
from brabo_app.log import archive
from brabo_app.log.codec import to_plain
from brabo_app.log.project import stream_of
from brabo_app.work.places import project_id
from brabo_core.ports.store import NewRecord

pytestmark = pytest.mark.anyio

CASES, ELSEWHERE = Path(__file__).parents[2] / "cases", Path("/srv/example")


def holds(read, stored):
    """Every stored field is still read, with its value. A later version may add others."""
    if isinstance(stored, dict):
        return all(name in read and holds(read[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


async def test_a_finished_project_of_format_1_opens_whole():
    lines = (CASES / "export_1.jsonl").read_bytes().splitlines(keepends=True)
    stored = [json.loads(line) for line in lines if line.startswith(b"[")]
    async with Brabo() as brabo:
        project = await brabo.import_project(lines, trust=True)
        status, entries = await project.status(), [entry async for entry in project.log()]

        assert await project.verify() == len(entries) == len(stored) > 200
        assert [
            each.position
            for each, line in zip(entries, stored, strict=True)
            if not holds(to_plain(each.event), json.loads(line[-1]))
        ] == []
        assert [(task.status, task.corrections) for task in status.tasks] == [("done", 1), ("done", 0)]
        assert status.outcome == "done" and status.spend.calls == sum(line[0] == "model.called" for line in stored)
        assert [line async for line in project.export()][1:-1] == lines[1:-1]


async def write_fixture(scratch):
    team, project = CarefulTeam(scratch), project_id(ELSEWHERE / "app", 1)
    with team.server:
        await see_through(team.project, team.run)
    records = await team.project._wiring.store.read(stream_of(team.places.project))
    await team.restart()
    local = {str(scratch): str(ELSEWHERE), team.places.project: project, team.server.url: "https://model.example/v1"}

    def moved(record):
        text = record.data.decode()
        for here, there in local.items():
            text = text.replace(here, there)
        return NewRecord(*record[2:-1], text.encode())

    async with Brabo(store="memory://") as brabo:
        await (store := brabo.container.store()).append(stream_of(project), list(map(moved, records)), expected=0)
        lines = [line async for line in archive.export(store, [stream_of(project)], [])]
    (CASES / f"export_{archive.FORMAT}.jsonl").write_bytes(b"".join(lines))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        anyio.run(write_fixture, Path(folder).resolve())
