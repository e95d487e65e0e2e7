import pytest
from support.team import git

from brabo_core.delivery import reviews
from brabo_core.delivery.dropped_tests import dropped_tests
from brabo_core.delivery.events import Covered
from brabo_core.delivery.reporting import commit_message
from brabo_core.delivery.suite import SuiteResult, SuiteStatus
from brabo_core.delivery.suite_runs import judge_suite, lacking
from brabo_core.delivery.tasks import Task
from brabo_core.delivery.waivers import waiver_effect
from brabo_core.ports.runner import CommandResult

ONE, TWO = "def test_one():\n    assert one() == 1\n\n", "async def test_two():\n    assert two() == 2\n\n"
JS = "it('adds, twice', () => {\n  add()\n})\n"
JAVA = "@Test\nvoid adds() {\n    assertEquals(1, add());\n}\n"
SET_UP = "def test_one():\n    a = basket()\n    a.fill()\n"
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
        ("test_a.py", ONE, "@unittest.skip('later')\n" + ONE, "adds @unittest.skip to test_one"),
        ("test_a.py", ONE, "@pytest.mark.xfail\n" + ONE, "adds @pytest.mark.xfail to test_one"),
        ("test_a.py", ONE, ONE.replace(":\n", ":\n    pytest.skip('later')\n"), "adds pytest.skip to test_one"),
        ("src/a.spec.ts", JS, "", "removes adds, twice"),
        ("__tests__/a.js", "\n", JS.replace("it(", "it.only("), "adds it.only"),
        ("a_test.go", "func TestAdd(t *testing.T) {\n}\n", "\n", "removes TestAdd"),
        ("src/lib.rs", RUST + RUST.replace("add", "sub"), RUST, "removes subs"),
        ("AddTest.java", "@Test\nvoid adds() {}\n", "@Disabled\n@Test\nvoid adds() {}\n", "adds @Disabled to adds"),
        ("AddTest.java", JAVA, JAVA.replace("add", "sub"), "removes adds"),
        (
            "test_a.py",
            SET_UP + "    assert a.empty\n",
            SET_UP.replace("one", "new") + "    assert a.full\n",
            "removes test_one",
        ),
        ("test_a.py", ONE, ONE.replace(":\n", ":\n    raise SkipTest\n"), "adds raise SkipTest to test_one"),
        ("test_a.py", "class A:\n", "@unittest.skip('later')\nclass A:\n", "adds @unittest.skip"),
        ("a.test.js", JS, JS.replace("it(", "it.skip("), "adds it.skip to adds, twice"),
        ("a.test.js", JS, JS.replace("', ", "', { skip: true }, "), "adds skip: true to adds, twice"),
        ("a.test.js", JS, "// " + JS, "removes adds, twice"),
        ("a_spec.rb", "it 'adds' do\n  add\nend\n", "it 'adds' do\n  skip\n  add\nend\n", "adds skip to adds"),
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
        {"test_a.py": ONE + TWO + "@pytest.mark.xfail\ndef test_three(): ...\n"},
        {"test_a.py": "@pytest.mark.xfail(WINDOWS, reason='no')\n" + ONE + TWO},
        {"test_a.py": "@pytest.mark.slow\n" + ONE.replace("test_one():", "test_first():\n    prepare()") + TWO},
    ],
)
def test_ordinary_upkeep_drops_nothing(dropped, after):
    assert dropped({"test_a.py": ONE + TWO, "latest.py": "def test_connection(): ...\n"}, after) == ()


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.test.js", JS, JS.replace("it(", "it.each([1, 2])(")),
        ("a.test.js", JS, JS.replace("it(", "it(\n  ")),
        ("a.test.js", JS, JS + "it.todo('subtracts too')\n"),
        ("a.spec.ts", JS, JS.replace("{\n", "{\n  test.skip(isMobile, 'no')\n")),
        ("test_a.py", "@unittest.skip('soon')\n" + ONE, "@unittest.skip('later')\n" + ONE),
        ("tests/conftest.py", "@pytest.fixture\ndef test_client(): ...\ndef testing_app(): ...\n", "\n"),
        ("a_test.go", "func testServer() {\n}\n", "\n"),
    ],
)
def test_nor_does_reformatting_or_the_loss_of_a_helper(dropped, path, before, after):
    assert dropped({path: before}, {path: after}) == ()


def test_a_file_that_no_runner_finds_any_more_is_named(dropped):
    (said,) = dropped({"tests/test_a.py": ONE}, {"tests/old_a.py": ONE})
    assert said.startswith("tests/test_a.py: renamed to tests/old_a.py")


def test_the_person_who_waives_the_trunks_failures_hears_of_dropped_tests_too():
    result = lacking(SuiteResult(SuiteStatus.INHERITED, "1 failed.", output="old failure"), ["a.py: removes test_a"])
    asked = waiver_effect(Task("T1", "S1", "Aliases", ""), result)
    assert "nor has the trunk" in asked.summary and "removes test_a\nold failure" in asked.detail


def test_evidence_is_looked_up_by_its_tests_and_their_files_unless_another_task_owes_it():
    said = ["tests/test_a.py::test_b", "Pause.testOwnerCan", "test/cli.test.js 'adds', in Node.js", "T4 adds test_c"]
    assert reviews.tests_named([Covered("R1", each) for each in said]) == [
        "test_a.py",
        "test_b",
        "testOwnerCan",
        "cli.test.js",
    ]


@pytest.mark.parametrize(
    "output",
    [
        "Ran 5 tests in 0.1s\n\nOK (skipped=2)",
        "=== 3 passed, 2 skipped in 0.1s ===",
        "app: 250 pending jobs, 7 skipped\nTest Suites: 1 skipped, 0 passed\nTests: 2 skipped, 3 passed, 5 total",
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
        ("- Adds aliases\n- The suite is green\n- Drops slugs", "- Adds aliases\n\n- Drops slugs"),
        ("Adiciona apelidos; todos os testes passam.", "Adiciona apelidos."),
        ("Adds purge with its test, and all 44 tests pass.", "Adds purge with its test."),
        ("Adds purge. All 43 tests pass successfully on Python 3.11.", "Adds purge."),
        ("Adds purge.\r\n**All tests are passing**\r\n43 passed, 0 failed.", "Adds purge."),
        ("- Adds X; tests pass\n- Adds Y", "- Adds X\n- Adds Y"),
        ("Fixes expiry so the boundary test passes.", "Fixes expiry so the boundary test passes."),
        ("Two tests still don't pass. 2 tests do not pass.", "Two tests still don't pass. 2 tests do not pass."),
        ("The tests pass a fake clock to the service.", "The tests pass a fake clock to the service."),
        ("Adds tests for the password reset.", "Adds tests for the password reset."),
    ],
)
def test_a_claim_that_the_tests_pass_stays_out_of_the_commit(summary, kept):
    assert commit_message(Task("T1", "S1", "Aliases", ""), summary) == f"Aliases (T1)\n\n{kept}"
