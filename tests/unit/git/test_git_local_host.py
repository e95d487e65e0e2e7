import anyio
import pytest
from support.git import Project

from brabo_core.ports.git import Comment

pytestmark = pytest.mark.anyio


@pytest.mark.rule("RN-812")
async def test_a_branch_has_one_open_pull_request_however_many_ask(project):
    await project.host.push("brabo/t1", await project.commit_on("brabo/t1", {"a.txt": "a\n"}))
    async with anyio.create_task_group() as group:
        for _ in range(5):
            group.start_soon(Project(project.root).host.open, "brabo/t1", "Title", "", "dev[bot]")
    assert [pull.number for pull in await project.host.list()] == [1]


@pytest.mark.rule("RN-847")
async def test_a_merged_pull_request_still_lists_its_files(project):
    behind = await project.propose({"behind.txt": "b\n"})
    current = await project.land({"current.txt": "c\n"})
    await project.host.merge(behind.number, behind.head, "person")
    assert await project.host.files(current.number) == ("current.txt",)
    assert await project.host.files(behind.number) == ("behind.txt",)


async def test_a_merge_is_a_commit_that_names_the_pull_request(project):
    before = await project.repository.sync()
    pull = await project.land({"a.txt": "a\n"})
    assert not project.host.remote
    assert project.bare("log", "-1", "--format=%H|%P|%an|%s", "main").split("|") == [
        pull.merge_commit,
        f"{before} {pull.head}",
        "person",
        "Merge pull request #1 from brabo/landed",
    ]


async def test_comments_made_at_once_are_all_kept(project):
    pull = await project.propose({"a.txt": "a\n"})
    comments = {Comment("qa[bot]", f"Note {number} \ud800") for number in range(10)}
    async with anyio.create_task_group() as group:
        for comment in comments:
            group.start_soon(project.host.comment, pull.number, comment)
    assert set(await Project(project.root).host.comments(pull.number)) == comments
