import pytest
import yaml
from support.semgrep import semgrep_program

from brabo_adapters.scanners import semgrep
from brabo_adapters.scanners.semgrep import OWN_RULES, SemgrepScanner
from brabo_core.errors import InfraError
from brabo_core.ports.scanner import AddedLine, Finding

pytestmark = pytest.mark.anyio

CASES = [
    ("py", "eval(request.body)", "python-text-run-as-code"),
    ("py", 'exec(f"x = {value}")', "python-text-run-as-code"),
    ("py", 'subprocess.run("ls " + name, shell=True)', "python-shell-injection"),
    ("py", 'os.system("ls %s" % name)', "python-shell-injection"),
    ("py", """db.execute(f"SELECT * FROM users WHERE name = '{name}'")""", "python-sql-injection"),
    ("py", "yaml.load(text, Loader=yaml.Loader)", "python-unsafe-yaml"),
    ("py", "requests.get(url, verify=False)", "python-certificate-unchecked"),
    ("js", "eval(request.body);", "javascript-text-run-as-code"),
    ("ts", "execSync(`ls ${name}`);", "javascript-shell-injection"),
    (
        "js",
        "const agent = new Agent({ keepAlive: true, rejectUnauthorized: false });",
        "javascript-certificate-unchecked",
    ),
    ("go", "settings := &tls.Config{InsecureSkipVerify: true}", "go-certificate-unchecked"),
    ("py", 'eval("1 + 1"); model.eval(); session.exec(query)', None),
    ("py", 'subprocess.run(["ls", name]); subprocess.run("ls | wc", shell=True)', None),
    ("py", 'os.system(f"ls {shlex.quote(name)}")', None),
    ("py", 'db.execute(f"SELECT * FROM {table} WHERE name = ?", (name,))', None),
    ("py", "yaml.safe_load(text)  # never eval(text)", None),
    ("js", "pattern.exec(`${name}`); execSync(`ls`);", None),
    ("md", "eval(request.body)", None),
]
RULE = "rules: [{id: no-print, message: $X, languages: [python], severity: INFO, pattern: print($X)}]"


def added(path, start, text):
    return [AddedLine(path, number, line) for number, line in enumerate(text.splitlines(), start)]


@pytest.fixture
def scanner():
    return SemgrepScanner(program=semgrep_program())


async def unavailable(scanner):
    with pytest.raises(InfraError) as caught:
        await scanner.scan(added("a.py", 1, "print(private_name)"))
    assert caught.value.code == "scanner_unavailable"
    assert "private_name" not in caught.value.message
    return caught.value.message


async def test_each_rule_finds_its_mistake_and_spares_its_neighbour(scanner):
    findings = await scanner.scan([AddedLine(f"{n}.{kind}", 5, text) for n, (kind, text, _) in enumerate(CASES)])
    assert set(findings) == {Finding(f"{n}.{kind}", 5, rule) for n, (kind, _, rule) in enumerate(CASES) if rule}
    assert {each.kind for each in findings} == {rule["id"] for rule in yaml.safe_load(OWN_RULES.read_text())["rules"]}


async def test_pieces_of_a_changed_file_are_read(scanner):
    lines = [
        *added("a.py", 10, "        requests.get(\n            url,\n            verify=False,\n        )"),
        *added("a.py", 30, "        )\n    except KeyError:\n        eval(text)\n    call(one,"),
        *added("b.js", 7, "    });\n  } else {\n    eval(text);"),
    ]
    assert [(each.path, each.line) for each in await scanner.scan(lines)] == [("a.py", 10), ("a.py", 32), ("b.js", 9)]


async def test_no_name_or_size_exempts_a_file(scanner):
    paths = [
        "tests/a.py",
        "vendor/a.py",
        "node_modules/a.js",
        "a.min.js",
        ".hidden/a.py",
        "../../a.py",
        "x" * 300 + ".py",
    ]
    lines = [AddedLine(path, 1, "eval(text)") for path in [*paths, "types.d.ts"]]
    lines += [AddedLine(name, 1, "*") for name in (".semgrepignore", ".gitignore")]
    lines += [AddedLine("large.py", 1, f"eval(text)  # {'x' * 1_100_000}")]
    assert {each.path for each in await scanner.scan(lines)} == {*paths, "types.d.ts", "large.py"}


async def test_the_persons_rules_replace_brabos(scanner, tmp_path, monkeypatch):
    (tmp_path / "rules.yml").write_text(RULE)
    monkeypatch.setenv("BRABO_SEMGREP_RULES", str(tmp_path))
    assert await scanner.scan(added("a.py", 1, "eval(text)\nprint(private_name)")) == [Finding("a.py", 2, "no-print")]


@pytest.mark.parametrize("rules", ["rules: [{id: a", "rules: []", RULE.replace("print($X)", "'print(('")])
async def test_broken_rules_are_never_a_pass(rules, tmp_path):
    (tmp_path / "rules.yml").write_text(rules)
    await unavailable(SemgrepScanner(tmp_path / "rules.yml", semgrep_program()))


@pytest.mark.parametrize(
    "script",
    [
        "exit 0",
        """echo '{"results": [], "errors": []}'; exit 2""",
        """echo '{"results": [], "errors": [{"type": "Timeout", "message": "private_name"}]}'""",
        "sleep 60",
    ],
)
async def test_a_failing_program_is_never_a_pass(script, tmp_path, monkeypatch):
    monkeypatch.setattr(semgrep, "TIMEOUT_SECONDS", 0.5)
    (program := tmp_path / "semgrep").write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    await unavailable(SemgrepScanner(program=str(program)))


async def test_what_is_missing_is_named(tmp_path):
    assert "install" in await unavailable(SemgrepScanner(program=str(tmp_path / "semgrep")))
    assert "no file or folder of rules" in await unavailable(SemgrepScanner(tmp_path / "rules.yml", "true"))
