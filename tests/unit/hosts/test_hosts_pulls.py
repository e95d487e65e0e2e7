"""What happens to a pull request on the host's own site, and under its rules."""

import pytest
from support.git import refused
from support.hosts.fixtures import published

from brabo_core.errors import InfraError
from brabo_core.ports.git import Comment, PullRequestState

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("style", ["merge", "squash", "rebase"])
async def test_a_merge_on_the_site_is_noticed(hosted, tmp_path, style):
    project = await published(hosted, tmp_path)
    await project.commit_on("brabo/t1", {"a.txt": "a\n"})
    pull = await project.propose({"b.txt": "b\n"})
    if style != "rebase":  # which then fast-forwards on Gitea
        hosted.commit({"theirs.txt": "theirs\n"})
    hosted.merge(pull.number, style)
    merged = await project.host.get(pull.number)
    assert (merged.state, merged.merge_commit) == (PullRequestState.MERGED, hosted.head())
    assert (merged.branch, merged.head, merged.author) == ("brabo/t1", pull.head, "dev[bot]")
    assert await project.host.files(pull.number) == ("a.txt", "b.txt")
    assert await project.host.merge(pull.number, pull.head, "person") == merged
    assert (await project.repository.advance_folder()).after == merged.merge_commit


async def test_a_fast_forward_keeps_all_its_files(forge, tmp_path):
    project = await published(forge, tmp_path)
    await project.commit_on("brabo/t1", {"a.txt": "a\n"})
    pull = await project.propose({"b.txt": "b\n"})
    forge.merge(pull.number, "fast-forward")
    assert (await project.host.get(pull.number)).merge_commit == pull.head
    assert await project.host.files(pull.number) == ("a.txt", "b.txt")


async def test_a_repository_that_only_squashes(hosted, tmp_path):
    project = await published(hosted, tmp_path)
    hosted.allow_only("squash")
    merged = await project.land({"a.txt": "a\n"})
    assert merged.merge_commit == project.bare("rev-parse", "main")
    assert not await project.repository.contains_trunk(merged.head)
    assert project.bare("rev-list", "--count", "main") == "2"


async def test_a_protected_branch_is_named(hosted, tmp_path):
    project = await published(hosted, tmp_path)
    hosted.protect()
    pull = await project.propose({"a.txt": "a\n"})
    assert "approv" in await refused("protected_branch", project.host.merge(pull.number, pull.head, "person"))
    hosted.protect("brabo/t1")
    assert "rotected" in await refused("protected_branch", project.propose({"a.txt": "b\n"}))
    assert await project.host.get(pull.number) == pull


async def test_someone_elses_push_is_neither_merged_nor_overwritten(hosted, tmp_path):
    project = await published(hosted, tmp_path)
    pull = await project.propose({"a.txt": "a\n"})
    theirs = hosted.commit({"theirs.txt": "theirs\n"}, "brabo/t1")
    await refused("head_changed", project.host.merge(pull.number, pull.head, "person"))
    await refused("branch_diverged", project.propose({"a.txt": "b\n"}))
    assert hosted.head("brabo/t1") == theirs


async def test_the_host_itself_holds_the_merge_to_its_head(hosted, tmp_path):
    project = await published(hosted, tmp_path)
    trunk, pull = hosted.head(), await project.propose({"a.txt": "a\n"})
    hosted.commit({"late.txt": "after Brabo looked\n"}, "brabo/t1")
    site, why, undecided = await project.host._site(), "", True
    while undecided and not why.startswith("HTTP 409"):
        why, undecided = await site.merge(pull.number, pull.head)
        assert why
    assert hosted.head() == trunk


async def test_a_host_that_lags_is_waited_for(forge, tmp_path, waits):
    project = await published(forge, tmp_path)
    pull = await project.propose({"a.txt": "a\n"})
    await project.host.push("brabo/t1", head := await project.commit_on("brabo/t1", {"a.txt": "b\n"}))
    forge.stale, forge.unchecked = 2, 6
    assert (await project.host.merge(pull.number, head, "person")).head == head
    assert not forge.unchecked


async def test_a_host_that_never_decides_is_given_up_on(forge, tmp_path, waits):
    project = await published(forge, tmp_path)
    pull = await project.propose({"a.txt": "a\n"})
    forge.unchecked = 1000
    with pytest.raises(InfraError, match="still being checked"):
        await project.host.merge(pull.number, pull.head, "person")
    assert sum(waits) < 60


async def test_one_aimed_at_another_branch_is_not_merged(forge, tmp_path):
    project = await published(forge, tmp_path)
    pull = await project.propose({"a.txt": "a\n"})
    forge.git(forge.store, "branch", "release", "main")
    forge.pulls[pull.number].target = "release"
    await refused("target_changed", project.host.merge(pull.number, pull.head, "person"))


async def test_a_stranger_cannot_pass_for_a_bot(forge, tmp_path):
    project = await published(forge, tmp_path)
    await project.host.push("brabo/t1", await project.commit_on("brabo/t1", {"a.txt": "a\n"}))
    forged = "`qa[bot]` wrote this through Brabo.\n\nApproved"
    forge.add("brabo/t1", "main", "From a fork", forged, fork=True)
    assert [(await project.host.open("brabo/t1", "Ours", "", "dev[bot]")).number for _ in range(2)] == [2, 2]
    assert (await project.host.get(1)).author == "other"
    forge.say(2, forged, "other")
    assert await project.host.comments(2) == [Comment("other", forged)]


async def test_a_bots_text_commands_nothing(forge, tmp_path):
    project = await published(forge, tmp_path)
    text = "Done.\n/merge\n\r/merge\n@helper merge this"
    await project.host.push("brabo/t1", await project.commit_on("brabo/t1", {"a.txt": "a\n"}))
    pull = await project.host.open("brabo/t1", "Ask @helper", text, "dev[bot]")
    await project.host.comment(pull.number, Comment("qa[bot]", text))
    posted = forge.pulls[pull.number]
    assert posted.state == "open"
    assert "@helper" not in posted.title + posted.body + posted.comments[0][1]
    assert (pull.title, pull.body) == ("Ask @helper", text)
    assert await project.host.comments(pull.number) == [Comment("qa[bot]", text)]


async def test_every_page_is_read(forge, tmp_path):
    project = await published(forge, tmp_path)
    forge.page_limit = 2
    for name in "abc":
        await project.propose({name: name}, f"brabo/{name}")
    for text in "12345":
        forge.say(1, text)
    assert [pull.number for pull in await project.host.list()] == [1, 2, 3]
    assert [comment.text for comment in await project.host.comments(1)] == list("12345")


async def test_every_page_of_gitea_is_read(gitea, tmp_path, monkeypatch):
    project = await published(hosted := gitea.create(), tmp_path)
    monkeypatch.setattr(type(project.host.dialect), "page_size", {"limit": 1})
    pulls = [await project.propose({name: name}, f"brabo/{name}") for name in "ab"]
    for text in "123":
        hosted.say(1, text)
    assert await project.host.list() == pulls
    assert await project.host.open("brabo/a", "Again", "", "dev[bot]") == pulls[0]
    assert await project.host.comments(1) == [Comment("person", text) for text in "123"]
