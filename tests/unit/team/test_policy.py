import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brabo_adapters.shell import parse_command
from brabo_core.errors import Refusal
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.policy.judge import Policy
from brabo_core.policy.permissions import read_permissions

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
    ],
)
def test_a_denied_command_is_found_wherever_it_stands(command):
    assert verdict(command, deny=["Terminal(git commit)"], allow=["Terminal()"]) == "deny"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git diff --stat 2>&1 | head -5 2>/dev/null", "allow"),
        ("pnpm test", "allow"),
        ("pnpm test:unit", "allow"),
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
    allowed = ["Terminal(git diff)", "Terminal(head)", "Terminal(pnpm test:*)"]
    assert verdict(command, sandboxed=False, allow=allowed) == expected


def test_a_redirection_counts_as_a_write():
    assert verdict("echo x > ./secrets/key", deny=["WriteFile(secrets/*)"]) == "deny"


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


patterns = st.lists(st.sampled_from([*(f"{kind}()" for kind in ActionKind), "Terminal(sudo)", "Terminal(git *)"]))
options = st.fixed_dictionaries(
    {"allow": patterns, "ask": patterns, "sandboxed": st.booleans(), "remote": st.booleans()}
)


@quick
@given(options, st.sampled_from(ActionKind))
def test_a_denial_always_wins(options, kind):
    assert policy(**options, deny=[f"{kind}()"]).judge(Effect(kind, "ls")).verdict == "deny"


@quick
@given(
    options,
    st.sampled_from(
        [Effect(ActionKind.GIT_MERGE), Effect(ActionKind.RAISE_BUDGET)]
        + [Effect(ActionKind.TERMINAL, each) for each in ("sudo ls", "ls | xargs doas rm", "git -C x push")]
    ),
)
def test_no_setting_lifts_a_ceiling(options, effect):
    judgement = policy(**options).judge(effect)
    assert (judgement.verdict, judgement.autopilot) == ("ask", False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1"),
        ("[]", "one object"),
        ('{"denied": []}', "line 1: .*allow, ask, deny"),
        ('{"deny": "Terminal(rm)"}', "must be a list"),
        ('{"deny": ["Bash(rm)"]}', "Terminal, WriteFile"),
        ('{"deny": ["Terminal(*.sh)"]}', "end of a word"),
        ('{"deny": ["Terminal(\'rm)"]}', "quotation"),
        ('{"deny": ["Terminal(rm)"], "deny": []}', "stands twice"),
    ],
)
def test_a_broken_file_never_reads_as_empty(text, cause):
    with pytest.raises(Refusal, match=cause):
        read_permissions(text.encode())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    assert read_permissions('{"deny": ["Terminal(rm)"]}\r\n'.encode(encoding)).deny[0].words == ("rm",)
