import pytest
from support.team import git

from brabo_core.delivery.dropped_tests import dropped_tests
from brabo_core.delivery.reporting import commit_message
from brabo_core.delivery.suite import judge_suite
from brabo_core.delivery.tasks import Task
from brabo_core.ports.runner import CommandResult

ONE, TWO = "def test_one():\n    assert one() == 1\n\n", "async def test_two():\n    assert two() == 2\n\n"
JS = "it('adds, twice', () => {\n  add()\n})\n"
RUST = "#[test]\nfn adds() {\n    add();\n}\n"


@pytest.fixture
def dropped(tmp_path):
    def between(before, after):
        git(tmp_path, "init")
        for files in (before, after):
            git(tmp_path, "rm", "-r", "--force", "--ignore-unmatch", ".")
            for path, text in files.items():
                (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / path).write_text(text)
            git(tmp_path, "add", "--all")
            git(tmp_path, "commit", "--allow-empty", "--message", "A change")
        return dropped_tests(git(tmp_path, "diff", "--find-renames", "HEAD~", "HEAD"))

    return between


@pytest.mark.parametrize(
    ("path", "before", "after", "said"),
    [
        ("tests/a b.py", ONE + TWO, ONE, "removes test_two"),
        ("test_a.py", ONE + TWO, TWO + "def test_new():\n    assert new()\n", "removes test_one"),
        ("test_a.py", ONE + TWO, ONE.replace("def test", "def off_test") + TWO, "removes test_one"),
        ("test_a.py", ONE + TWO, "# " + ONE + TWO, "removes test_one"),
        ("test_a.py", ONE, "@unittest.skip('later')\n" + ONE, "adds @unittest.skip"),
        ("test_a.py", ONE, "@pytest.mark.xfail\n" + ONE, "adds @pytest.mark.xfail"),
        ("test_a.py", ONE, ONE.replace(":\n", ":\n    pytest.skip('later')\n"), "adds pytest.skip"),
        ("src/a.spec.ts", JS, "", "removes adds, twice"),
        ("__tests__/a.js", "\n", JS.replace("it(", "it.only("), "adds it.only"),
        ("a_test.go", "func TestAdd(t *testing.T) {\n}\n", "\n", "removes TestAdd"),
        ("src/lib.rs", RUST + RUST.replace("add", "sub"), RUST, "removes #[test]"),
        ("AddTest.java", "@Test\nvoid adds() {}\n", "@Disabled\n@Test\nvoid adds() {}\n", "adds @Disabled"),
    ],
)
def test_a_test_that_is_removed_or_switched_off_is_named(dropped, path, before, after, said):
    assert dropped({path: before}, {path: after}) == (f"{path}: {said}",)


def test_a_deleted_file_loses_each_of_its_tests(dropped):
    assert dropped({"test_a.py": ONE + TWO}, {}) == ("test_a.py: removes test_one", "test_a.py: removes test_two")


@pytest.mark.parametrize(
    "after",
    [
        {"test_a.py": TWO + ONE},
        {"test_a.py": ONE, "test_b.py": TWO},
        {"tests/test_renamed.py": ONE + TWO},
        {"test_a.py": ONE.replace("test_one", "test_the_first") + TWO},
        {"test_a.py": ONE.replace("()", "(client)", 1) + TWO},
        {"test_a.py": "@pytest.mark.skipif(WINDOWS)\n" + ONE + TWO},
        {"test_a.py": ONE.replace(":\n", ":\n    if WINDOWS:\n        pytest.skip('no')\n") + TWO},
        {"test_a.py": ONE + TWO, "test_b.py": "@unittest.skip('later')\ndef test_three(): ...\n"},
    ],
)
def test_ordinary_upkeep_drops_nothing(dropped, after):
    assert dropped({"test_a.py": ONE + TWO, "latest.py": "def test_connection(): ...\n"}, after) == ()


@pytest.mark.parametrize(
    "output",
    [
        "Ran 5 tests in 0.1s\n\nOK (skipped=2)",
        "=== 3 passed, 2 skipped in 0.1s ===",
        "# pass 3\n# fail 0\n# skipped 2",
        "  3 passing (4ms)\n  2 pending",
        "test result: ok. 3 passed; 0 failed; 2 ignored; 0 measured",
    ],
)
def test_skips_are_counted_without_a_report(output):
    assert judge_suite(CommandResult(0, output), None).summary == "3 passed, 2 skipped (the runner's summary)."


@pytest.mark.parametrize(
    ("summary", "kept"),
    [
        ("Adds aliases. All 41 tests pass.", "Adds aliases."),
        ("All 42 tests pass, none skipped. Adds aliases.", "Adds aliases."),
        ("- Adds aliases\n- The suite is green\n- Drops slugs", "- Adds aliases\n- Drops slugs"),
        ("Adiciona apelidos; todos os testes passam.", "Adiciona apelidos;"),
        ("The tests pass a fake clock to the service.", "The tests pass a fake clock to the service."),
        ("Adds tests for the password reset.", "Adds tests for the password reset."),
    ],
)
def test_a_claim_that_the_tests_pass_stays_out_of_the_commit(summary, kept):
    assert commit_message(Task("T1", "S1", "Aliases", ""), summary) == f"Aliases (T1)\n\n{kept}"
