import shlex

import pytest

from brabo_adapters.contracts import ShellParserContract
from brabo_core.ports.shell import ParsedCommand, Segment


def splits_on_spaces(script):
    return ParsedCommand((Segment(tuple(script.split())),))


def sees_only_lists(script):
    return ParsedCommand(tuple(Segment(tuple(shlex.split(part))) for part in script.split("&&")))


@pytest.mark.parametrize(
    ("broken", "check", "arguments", "explanation"),
    [
        (splits_on_spaces, "words_lose_their_quotes", [], "the program would get"),
        (sees_only_lists, "no_command_is_hidden", ['echo "$({})"'], "without being judged"),
        (sees_only_lists, "assignments_and_files_are_set_apart", [], "each apart"),
        (sees_only_lists, "what_cannot_be_known_is_not_understood", ["$PROGRAM push"], "must not look safe"),
    ],
)
def test_the_fault_is_caught(broken, check, arguments, explanation):
    with pytest.raises(AssertionError, match=explanation):
        getattr(ShellParserContract(), f"test_{check}")(broken, *arguments)
