import shlex
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brabo_adapters.shell import parse_command
from brabo_core.ports.shell import Segment


def segments(script):
    parsed = parse_command(script)
    assert parsed.understood
    return list(parsed.segments)


def command(text, assignments=(), files=()):
    return Segment(tuple(text.split()), assignments, files)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("ls | grep a | wc -l", [command("ls"), command("grep a"), command("wc -l")]),
        ("cd dir && git push", [command("cd dir"), command("git push")]),
        ("git show > file", [command("git show", files=("file",))]),
        ("make 2>&1 >&2 2>/dev/null <&- &>/dev/null", [command("make")]),
        ("CI=true git commit", [command("git commit", ("CI",))]),
        ("git -C dir push", [command("git -C dir push")]),
        ("git difftool", [command("git difftool")]),
        ("git >log push origin", [command("git push origin", files=("log",))]),
        (">log git push", [command("git push", files=("log",))]),
        ("a && b | c >> 'x y' < in", [command("a"), command("b"), command("c", files=("x y", "in"))]),
        ("a >& out 2> 1", [command("a", files=("out", "1"))]),
        ("{ a; } > out", [command("a"), command("", files=("out",))]),
        ("f() { a; } > out", [command("a"), command("", files=("out",))]),
        ("> out", [command("", files=("out",))]),
        ("echo $(<in)", [command("echo $(<in)"), command("", files=("in",))]),
        ("A=1 B[0]+=2", [command("", ("A", "B"))]),
        ("export A=1 'B=2' C", [command("export A=1 B=2 C", ("A", "B"))]),
        ("for PATH in x; do ls; done", [command("", ("PATH",)), command("ls")]),
        (": ${A:=1}", [command(": ${A:=1}"), command("", ("A",))]),
        ('[ -f "a" -a b == c ]', [command("[ -f a -a b == c ]")]),
        ("[ a > b ]", [command("[ a ]", files=("b",))]),
        ("[[ -f 'a' && b > c ]]", [command("[[ -f a && b > c ]]")]),
        ("cat <<'E' > out\n$(a)\nE", [command("cat", files=("out",))]),
        ("cat > out <<E\nplain $HOME \\$(a)\nE\nb", [command("cat", files=("out",)), command("b")]),
        ("python3 - <<'PY'\nprint(1)\nPY", [command("python3 -")]),
        ("cat <<< text", [command("cat")]),
        ("a \\\n  b # c; d", [command("a b")]),
        ("", []),
    ],
)
def test_segments(script, expected):
    assert segments(script) == expected


@pytest.mark.parametrize("name", ["'git'", '"git"', "g'i't", "\\git", 'g""it', "$'\\x67it'", '"gi\\\nt"'])
def test_quoting_does_not_disguise_a_command(name):
    assert segments(f"{name} push") == [command("git push")]


def test_dynamic_arguments_keep_their_source():
    words = ("ls", '"$A"/b', "*.py", "{a,b}", "~/c", "$((1+2))")
    assert segments(" ".join(words)) == [Segment(words)]


@pytest.mark.parametrize(
    "script",
    [
        "a; git push",
        "a & git push",
        "a || ! git push",
        "a\ngit push",
        "a |& git push",
        "(a; (git push))",
        "a $(git push)",
        'a "x $(b "$(git push)")"',
        "a `git push`",
        "a `b` `git push`",
        "a `b \\`git push\\``",
        "a <(git push)",
        "a > >(git push)",
        "A=$(git push) a",
        "A=(1 $(git push))",
        "local A=$(git push)",
        "a ${A:-$(git push)}",
        "a ${A:-`git push`}",
        'a "${A/b/`git push`}"',
        "a $((1 + $(git push)))",
        "[ -n $(git push) ]",
        "[[ a == $(git push) ]]",
        "if a; then b; else git push; fi",
        "while git push; do a; done",
        "for i in $(git push); do a; done",
        "case a in b) git push;; esac",
        "f() { git push; }",
        'a <<< "$(git push)"',
        "a <<E\n$(git push)\nE",
        "a <<E\nit's (`git push`)\nE",
        "a <<-E\n\t$(b ')'; git push)\n\tE",
        "a <<E && git push\nb\nE",
        "a <<'E' | git push\nb\nE",
        "git <<E push\nb\nE",
        "a \"$(cat <<'E'\nit's\nE\n)\" && git push",
    ],
)
def test_a_command_is_found_wherever_it_stands(script):
    assert command("git push") in segments(script)


@pytest.mark.parametrize(
    "script",
    [
        *("$A push", '"$(which git)" push', "`a` b", "/usr/bin/gi? push", "{git,push}", "~/bin/a", "g${A}it"),
        *("a > $A", 'a > "$(b)"', "a > ~/.profile", "a > *.py", "a >&$A"),
        *("a 'b", "a $(b", "if a; then", "a &&", "a <<E\nb", "a\0", "a \ud800"),
        *("g\\\nit push", "a\n\\\ngit push", "a\n\\git push", "a\r\nb", "a \\ #; git push"),
        *("git 0<in push", "git {fd}>out push", "A=\\\n git push"),
        *("A=$ git push", "A=[ ] git push", "A=#[ a", "a ${A:-<(b ))}", "{1 a\n}", "a ${A:-(}>out$(b)}"),
        *("coproc git push", "time { git push; }", "a ${A@P}", "[[ 'a[$(git push)]' -eq 1 ]]"),
        "a \"${A:-'$(git push)'}\"",
        "a <<E\n E\nb '\nE\ngit push\n'",
        "a <<E\nE\\\n\ngit push\nE",
        pytest.param("a|" * 5000, id="pipes"),
        pytest.param(")" * 90_000, id="errors"),
        pytest.param("a " * 60_000, id="long"),
        pytest.param("a " + "$(a " * 5000 + ")" * 5000, id="deep"),
        pytest.param("a <<E\n$(' " + ")" * 90_000 + "\nE", id="costly"),
    ],
)
def test_what_is_not_understood(script):
    assert not parse_command(script).understood


def test_a_long_chain_is_not_deep_nesting():
    assert segments(" && ".join(["a"] * 5000)) == [command("a")] * 5000


@settings(deadline=None)
@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0["), max_size=8), max_size=4))
def test_quoted_words_come_back(words):
    assert segments(shlex.join(["echo", *words])) == [Segment(("echo", *words))]


PIECES = [
    *("aa", "bb", "cc", " ", " ", " ", "\n", ";", "&&", "|", "'", '"', "`", "\\", "\\\n", "#", "$", "$(", "("),
    *(")", "{ ", "; }", "${v:-", "}", "v=", "<(", "<<E\n", "<<'E'\n", "\nE\n", "[ ", " ]", "!", ">f ", "2>&1"),
]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_bash_runs_nothing_that_was_not_reported(tmp_path_factory, script):
    parsed = parse_command(script)
    if parsed.understood:
        # With no PATH every command reaches the handler, which only gives its name.
        prelude = "exec 9>&1 >/dev/null; PATH=/none; command_not_found_handle() { printf '%s\\0' \"$1\" >&9; }\n"
        ran = subprocess.run(
            [shutil.which("bash"), "-c", prelude + script],
            cwd=tmp_path_factory.mktemp("bash"),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert set(ran.stdout.split("\0")[:-1]) <= {s.words[0] for s in parsed.segments if s.words}
