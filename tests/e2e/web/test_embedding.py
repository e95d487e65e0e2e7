"""Sharing a host's process: with other projects, with another `Brabo`, and with the host's own settings."""

import gc
import logging
import os
import signal
import sys
from pathlib import Path

import anyio
import pytest
from support.team import BRIEF
from support.web import served, until

from brabo_app import Brabo, Refusal

pytestmark = pytest.mark.anyio


def of_the_process():
    root, signals = logging.getLogger(), (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD, signal.SIGPIPE)
    logs = root.level, [*root.handlers], logging.getLoggerClass(), root.manager.disable
    return logs, [*map(signal.getsignal, signals)], Path.cwd(), dict(os.environ), [*sys.path], gc.get_threshold()


async def test_two_instances_run_projects_at_once_that_never_meet_and_leave_the_process_as_it_was(team, tmp_path):
    before = of_the_process()
    async with Brabo(**team.settings) as one, Brabo(**team.settings | {"home": tmp_path / "apart"}) as two:
        projects = {name: brabo.project(tmp_path / name) for name, brabo in (("a", one), ("b", one), ("c", two))}
        async with anyio.create_task_group() as tasks:
            for name, project in projects.items():
                tasks.start_soon(project.run, f"Count {name}.")
        await projects["a"].approve("ready")
        assert [len(await each.inbox()) for each in projects.values()] == [0, 1, 1]
        assert [(await each.status()).brief for each in projects.values()] == ["Count a.", "Count b.", "Count c."]
        assert [(await each.context()).rule_count for each in projects.values()] == [1, 1, 1]
        assert [[each.folder.name for each in await brabo.projects()] for brabo in (one, two)] == [["a", "b"], ["c"]]
        await one.aclose()
        assert (await projects["c"].chat("creative", "Still there?")).ended
        assert of_the_process() == before


async def test_another_instance_on_the_same_store_decides_for_a_run_and_cannot_start_a_second(team):
    async with served(team) as site, Brabo(**team.settings) as other:
        await site.post("run", brief=BRIEF)
        await site.waits_for("ready")
        with pytest.raises(Refusal) as refused:
            await other.project(team.folder).run()
        assert refused.value.code == "already_running"
        await other.project(team.folder).approve("ready")
        await site.waits_for("approval")


async def test_a_restarted_host_resumes_its_streams_and_its_run_goes_on_when_asked(team):
    async with served(team) as site:
        await site.post("run", brief=BRIEF)
        await site.waits_for("ready")
        head = (await site.get("log"))["after"]
    await team.restart()
    assert await team.project.inbox()
    async with served(team) as site, site.events(headers={"last-event-id": str(head)}) as stream:
        assert (await site.get("run")) == {"going": False, "problem": None}
        await site.post("inbox/ready/approve")
        await site.post("run")
        positions = [int(frame["id"]) for frame in await until(stream, "plan.proposed") if "id" in frame]
    assert positions == list(range(head + 1, positions[-1] + 1))
