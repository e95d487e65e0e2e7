import json
import shlex
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brabo_adapters.shell import parse_command
from brabo_core.errors import Refusal
from brabo_core.policy.access import Access, Person, needed_to_decide
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.policy.judge import Policy
from brabo_core.policy.names import could_pick
from brabo_core.policy.permissions import read_permissions, with_allowed

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def policy(sandboxed=True, remote=False, **lists):
    return Policy(read_permissions(json.dumps(lists).encode()), parse_command, sandboxed, remote)


def verdict(command, **options):
    return policy(**options).judge(Effect(ActionKind.TERMINAL, command)).verdict


@pytest.mark.parametrize(
    "command",
    [
        "git commit -m x",
        "cd dir && git commit",
        "CI=true git commit",
        "git -C dir -c a=b commit",
        "/usr/bin/git commit",
        "echo $(git commit)",
        "(true; git commit) | cat",
        "env A=1 timeout 5 git commit",
        "bash -lc 'git commit'",
        "eval git commit",
        "'git' \"commit\"",
        "git --config-env a=B --no-pager --git-dir=x commit",
        "env " + "A=1 " * 30 + "git commit",
        "env -S 'git commit'",
        "bash -c -- 'git commit'",
        "bash -eo pipefail -c 'git commit'",
        "trap 'git commit' EXIT",
        "flock /tmp/lock git commit",
        "diff <(git commit) x",
        "echo `git commit`",
        "for each in a; do git commit; done",
        "cat <<END\n$(git commit)\nEND",
    ],
)
def test_a_denied_command_is_found_wherever_it_stands(command):
    assert verdict(command, deny=["Terminal(git commit)"], allow=["Terminal()"]) == "deny"
    assert verdict(command, ask=["Terminal(git commit)"], allow=["Terminal()"]) == "ask"


@pytest.mark.parametrize(
    "command",
    [
        "git log --grep commit",
        "git -C dir log commit",
        "echo git commit",
        "git commit-tree x",
        "cat <<'E'\ngit commit\nE",
    ],
)
def test_a_rule_does_not_catch_what_only_looks_like_its_command(command):
    assert verdict(command, deny=["Terminal(git commit)"]) == "allow"


def test_a_pattern_copied_with_a_no_break_space_still_holds():
    assert verdict("git commit", deny=["Terminal(git\xa0commit)"]) == "deny"


def test_what_a_wrapper_hides_behind_too_many_words_asks():
    assert verdict("env " + "A=1 " * 70 + "git commit", deny=["Terminal(git commit)"]) == "ask"


def test_a_reason_names_the_real_command_and_the_rule():
    effect = Effect(ActionKind.TERMINAL, "cd dir && make install")
    assert "does not allow `make install`" in policy(sandboxed=False).judge(effect).reason
    assert policy(deny=["Terminal(make)"]).judge(effect).reason == "permissions.json denies Terminal(make)"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git diff --stat 2>&1 | head -5 2>/dev/null", "allow"),
        ("pnpm test", "allow"),
        ("pnpm test:unit", "allow"),
        ("cd dir && git diff", "allow"),
        ("git -C dir diff", "allow"),
        ("git diff > out/diff.txt", "allow"),
        ("git -C .. diff", "ask"),
        ("git -c core.pager=./mine diff", "ask"),
        ("cd && git diff", "ask"),
        ("head /etc/passwd", "ask"),
        ("git diff > out/../../file", "ask"),
        ("git difftool", "ask"),
        ("git diff > file", "ask"),
        ("PAGER=./mine git diff", "ask"),
        ("git diff; rm x", "ask"),
        ("git diff $(rm x)", "ask"),
        ("./git diff", "ask"),
        ("$TOOL diff", "ask"),
    ],
)
def test_with_no_sandbox_every_part_must_be_allowed(command, expected):
    allowed = ["Terminal(git diff)", "Terminal(head)", "Terminal(pnpm test:*)", "WriteFile(out/*)"]
    assert verdict(command, sandboxed=False, allow=allowed) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd docs/api && echo a > x", "deny"),
        ("cd docs; cd api; echo a > x", "deny"),
        ("(cd src; ls); cd docs && sh -c 'echo a > api/x'", "deny"),
        ("cd src && echo a > ../docs/api/x", "deny"),
        ("cd src && echo a > x", "allow"),
        ("cd docs/api && cat x 2>&1", "allow"),
        ("".join(f"cd d{n}; " for n in range(9)) + "echo a > x", "ask"),
    ],
)
def test_a_redirection_is_followed_past_a_cd(command, expected):
    assert verdict(command, deny=["WriteFile(docs/api)"]) == expected


@pytest.mark.parametrize("folder", ["secrets/*", "./secrets/*", "secrets/"])
def test_a_redirection_counts_as_a_write(folder):
    assert verdict("echo x > ./secrets/key", deny=[f"WriteFile({folder})"]) == "deny"
    assert verdict("echo x > secrets.txt 2>&1", deny=[f"WriteFile({folder})"]) == "allow"


@pytest.mark.parametrize(
    ("path", "written", "spared"),
    [
        ("**/.env", ".env", "a.env"), ("**/.env", "a/b/.env", "a/b.env"), ("src/**/*.py", "src/a.py", "a.py"),
        ("/docs/*", "docs/x", "a/docs/x"), ("/etc/*", "/etc/x", "/tmp/x"), ("docs", "docs/a/x", "docs.md"),
        ("**/keys", "a/keys/x", "a/keys.py"), ("a//b/./c", "a/b/c", "a/c"), (".", "x", "/dev/null"),
        ("app/[id]/", "app/[id]/x", "app/x"), ("'my keys/'", "my keys/x", "keys/x"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("restriction", ["deny", "ask"])
def test_a_restriction_holds_however_its_path_is_spelled(restriction, path, written, spared):
    lists = {restriction: [f"WriteFile({path})"]}
    assert verdict(f"echo a > '{written}'", **lists) == restriction
    assert policy(**lists).judge(Effect(ActionKind.WRITE_FILE, written)).verdict == restriction
    assert verdict(f"echo a > {spared}", **lists) == "allow"


@pytest.mark.parametrize(
    ("path", "written", "expected"),
    [
        ("**/*.md", "a.md", "allow"), ("**/.env", "a.env", "ask"), ("out", "out", "allow"), ("out", "out/x", "ask"),
        ("/tmp/*", "tmp/x", "ask"), ("/", "x", "ask"), (".", "x", "ask"), ("out/../src/*", "src/x", "ask"),
    ],
)  # fmt: skip
def test_an_allowed_path_is_no_wider_than_it_is_written(path, written, expected):
    assert verdict(f"echo a > {written}", sandboxed=False, allow=["Terminal(echo)", f"WriteFile({path})"]) == expected


def test_auto_may_answer_for_an_unreadable_command_only_in_a_sandbox_with_no_restriction():
    effect = Effect(ActionKind.TERMINAL, "$PYTHON -m pytest")
    choices = (policy(), policy(sandboxed=False), policy(deny=["Terminal(rm)"]))
    assert [(each.judge(effect).verdict, each.judge(effect).autopilot) for each in choices] == [
        ("ask", True),
        ("ask", False),
        ("ask", False),
    ]


@pytest.mark.parametrize("kind", [ActionKind.GIT_PUSH, ActionKind.PR_OPEN])
def test_what_reaches_a_git_host_asks_except_under_auto(kind):
    judgement = policy(remote=True, allow=[f"{kind}()"]).judge(Effect(kind))
    assert (judgement.verdict, judgement.autopilot, policy().judge(Effect(kind)).verdict) == ("ask", True, "allow")


CEILINGS = (
    "sudo ls", "doas rm x", "git push", "git -C x push origin", "gh -R a/b pr merge 1", "npm --tag next publish",
    "kubectl -n live apply -f x", "terraform -chdir=x apply", "docker --context far push x",
)  # fmt: skip
DISGUISES = (
    "{}".format, "cd x && {}".format, "ls | {}".format, "{} 2>&1 | cat".format, "A=1 {}".format, "echo $( {} )".format,
    "if true; then {}; fi".format, lambda inner: f"sh -c {shlex.quote(inner)}",
    lambda inner: f"timeout 5 env bash -ec {shlex.quote(inner)}",
)  # fmt: skip
patterns = st.lists(
    st.sampled_from([*(f"{kind}()" for kind in ActionKind), "Terminal(git *)", *(f"Terminal({c})" for c in CEILINGS)])
)
lists = st.fixed_dictionaries({"allow": patterns, "ask": patterns})
options = st.fixed_dictionaries(
    {
        "allow": patterns,
        "ask": patterns,
        "agents": st.dictionaries(st.sampled_from(["*", "dev-*", "dev-api", "qa"]), lists, max_size=2),
        "sandboxed": st.booleans(),
        "remote": st.booleans(),
    }
)


@st.composite
def disguised(draw, commands):
    inner, outer = draw(st.sampled_from(DISGUISES)), draw(st.sampled_from(DISGUISES[:4] + DISGUISES[5:]))
    return Effect(ActionKind.TERMINAL, outer(inner(draw(st.sampled_from(commands)))))


denials = st.one_of(
    st.sampled_from(ActionKind).map(lambda kind: (f"{kind}()", Effect(kind, "ls"))),
    st.tuples(st.just("Terminal(git push)"), disguised(CEILINGS[2:4])),
)
PERSONS_KINDS = (ActionKind.GIT_MERGE, ActionKind.RAISE_BUDGET, ActionKind.WAIVER, ActionKind.INSTRUCTION_PATCH)
ceilings = st.one_of(st.sampled_from(PERSONS_KINDS).map(Effect), disguised(CEILINGS))


@quick
@given(options, denials, st.booleans())
def test_a_denial_always_wins(options, denial, the_agents_own):
    pattern, effect = denial
    denying = {"agents": options["agents"] | {"dev-a*": {"deny": [pattern]}}} if the_agents_own else {"deny": [pattern]}
    judge = policy(**options | denying)
    assert judge.judge(effect, "dev-api").verdict == "deny"
    with pytest.raises(Refusal, match="cannot be always allowed"):
        judge.always_allowing(effect, "dev-api")


@quick
@given(options, ceilings)
def test_no_setting_and_no_always_allow_lifts_a_ceiling(options, effect):
    judgement = policy(**options).judge(effect, "dev-api")
    assert (judgement.verdict, judgement.autopilot) == ("ask", False)
    with pytest.raises(Refusal, match="cannot be always allowed"):
        policy(**options).always_allowing(effect, "dev-api")


@quick
@given(st.lists(st.text("ab*?[]$'\" |:\\é", max_size=4), max_size=3), st.text("ab*", min_size=1, max_size=2))
def test_always_allow_lets_through_that_command_and_no_other(words, more):
    def judged(*words):
        return after.judge(Effect(ActionKind.TERMINAL, shlex.join(["make", *words]))).verdict

    added = []
    with suppress(Refusal):
        added = policy(sandboxed=False).always_allowing(Effect(ActionKind.TERMINAL, shlex.join(["make", *words])))
    after = Policy(read_permissions(with_allowed(b"{}", added)), parse_command, False, False)
    assert judged(*words) == ("allow" if added else "ask") and (added or "$" in "".join(words))
    assert judged(*words, more) == judged(*words[:-1], "".join(words[-1:]) + more) == "ask"


def test_an_agents_own_list_binds_only_that_agent():
    judge, effect = policy(agents={"dev-*": {"ask": ["Terminal(rm)"]}}), Effect(ActionKind.TERMINAL, "rm x")
    assert [judge.judge(effect, agent).verdict for agent in ("dev-api", "qa", "")] == ["ask", "allow", "allow"]


@pytest.mark.parametrize(
    ("key", "bound"),
    [
        ("developer", {"dev-api"}),
        ("dev", {"dev-api"}),
        ("qa", {"qa-automation"}),
        ("planning", {"dev-lead", "po"}),
        ("p*", {"po"}),
    ],
)
def test_a_role_or_an_area_binds_its_agents_and_no_other(key, bound):
    agents, effect = ("dev-api", "dev-lead", "qa-automation", "po", "system", ""), Effect(ActionKind.TERMINAL, "rm x")
    for name in ("deny", "allow"):
        judge = policy(sandboxed=False, agents={key: {name: ["Terminal(rm)"]}})
        assert {agent for agent in agents if judge.judge(effect, agent).verdict == name} == bound


def test_a_key_that_can_fit_no_agent_is_told_from_one_that_can():
    roles = ("architect", "developer", "dev-lead", "qa-automation")
    fitting = {"*", "dev", "dev*", "dev-*", "dev-web_2", "dev-[ab]*", "*-api", "qa-*", "arch*", "planning", "system"}
    unfitting = {"", "architetc", "Developer", "developers", "dev_*", "dev-API", "dev-a, dev-b", "qa-api", "tester*"}
    assert {key for key in fitting | unfitting if could_pick(key, roles)} == fitting


def test_each_kind_takes_a_least_role():
    by_role = {role: {kind for kind in ActionKind if needed_to_decide(kind) is role} for role in Access}
    assert by_role[Access.VIEWER] == set() and by_role[Access.OWNER] == {"RaiseBudget"}
    assert by_role[Access.DEVELOPER] == {"Terminal", "WriteFile", "GitCommit", "Tool"}
    with pytest.raises(Refusal, match="takes the role maintainer"):
        Person("someone", "developer").require(needed_to_decide(ActionKind.GIT_MERGE))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1"),
        ("[]", "one object"),
        ('{"denied": []}', "line 1: .*allow, ask, deny"),
        ('{"deny": "Terminal(rm)"}', "must be a list"),
        ('{"deny": ["Bash(rm)"]}', "Terminal, WriteFile"),
        ('{"deny": ["Terminal(*.sh)"]}', "end of a word"),
        ('{"deny": [\n"Terminal(rm)",\n"Terminal(curl | sh)"]}', "line 3: .*match nothing"),
        ('{"agents": {"dev-*": {\n"agents": {}}}}', "line 2: .*allow, ask, deny"),
        ('{"deny": ["Terminal(\'rm)"]}', "quotation"),
        ('{"deny": ["Terminal(rm)"], "deny": []}', "stands twice"),
        ('{"deny": ["WriteFile(*.{pem,key})"]}', "spaces between"),
        ('{"ask": ["Tool(pay, refund)"]}', "spaces between"),
        ('{"deny": ["WriteFile(* !docs)"]}', "spaces between"),
        (r'{"deny": ["WriteFile(docs\\keys)"]}', "/ between folders"),
        ('{"deny": ["Network(example.com)"]}', r"write Network\(\)"),
        ('{"deny": ["WriteFile(' + "**/a/" * 40 + ')"]}', "at most 4"),
    ],
)
def test_a_broken_file_never_reads_as_empty(text, cause):
    with pytest.raises(Refusal, match=cause):
        read_permissions(text.encode())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    assert read_permissions('{"deny": ["Terminal(rm)"]}\r\n'.encode(encoding)).deny[0].words == ("rm",)
