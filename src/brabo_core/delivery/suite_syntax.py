"""How the usual languages write a test, and switch one off. Each pattern is for a line without its indentation."""

import re

TEST_FILE = re.compile(r"(?i:(?:^|[/_.-])(?:tests?|specs?)[/_.-])|Tests?\.\w+$|\.rs$")
DISCOVERED_NAME = re.compile(r"(?i)(?:^|[_.-])(?:test|spec)[^/]*$|Tests?\.\w+$")
"""A file's own name, by which a runner finds it."""

QUOTED = r"""(?:"([^"\n]+)"|'([^'\n]+)'|`([^`\n]+)`)"""
DEFINITION = re.compile(
    rf"""(?:async\ |public\ )? (?:def|function)\ (test(?:[_A-Z\d]\w*)?)\b   # Python, Ruby, PHP
      | func\ (Test\w*)                                                    # Go
      | x?(?:it|test) (?:\.\w+)* [ (] {QUOTED}                             # JavaScript, RSpec, ExUnit
    """,
    re.VERBOSE,
)
MARK = re.compile(r"#\[(?:\w+::)?test\b|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test)\b")
"""Rust, Java and C# mark the function that follows."""
FUNCTION = re.compile(r"(?![@#\[/]).{0,200}?\b(\w++)\(")
FIXTURE = re.compile(r"@[\w.]*fixture\b")
CHECK = re.compile(r"(?i)assert|expect|should|require\.|raises|throws|\bt\.(?:Error|Fatal)")

# A skip with a condition, such as for another platform, is ordinary and is not among these.
OFF_BEFORE = re.compile(
    r"""@(?:unittest\.|pytest\.mark\.)? (?:skip\b | expectedFailure | xfail(?=$|\((?:reason|strict|raises|\))))
      | \#\[ignore\b | @(?:Disabled|Ignore)\b | @tag\ :skip | \[\w+\(Skip\b
    """,
    re.VERBOSE,
)
OFF_IN_THE_DEFINITION = re.compile(r"^x(?:it|test)\b|^\w+\.(?:skip|todo)\b|\bskip: (?:true|[\"'])")
OFF_AS_FIRST_STATEMENT = re.compile(
    r"(?:self\.skipTest|pytest\.skip|t\.[Ss]kip\w*|\$this->markTestSkipped|raise [\w.]*SkipTest|skip|pending)"
    r"(?![\w.]| =)"
)
OFF_FOR_MANY = re.compile(
    r"pytestmark = pytest\.mark\.skip\b|describe\.skip\b|xdescribe\b|(?:it|test|describe)\.only\b"
)
