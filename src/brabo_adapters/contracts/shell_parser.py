"""What every shell parser must do. It need not understand a script, but it must never understand one wrongly."""

import pytest

from brabo_adapters.contracts.base import Contract
from brabo_core.ports.shell import ParsedCommand, Segment, ShellParser

_PLACES = ("ls; {}", "ls && {}", "ls | {}", "ls\n{}", "ls & {}", "({})", 'echo "$({})"', "echo `{}`", "cat <({})")


class ShellParserContract(Contract):
    """Give it the fixture `parse`: the parser."""

    @pytest.fixture
    def parse(self) -> ShellParser:
        self._missing("parse", "the parser")

    def test_words_lose_their_quotes(self, parse: ShellParser) -> None:
        expected = ParsedCommand((Segment(("git", "commit", "-m", "a; b")),))
        assert parse("""g'it' commit "-m" 'a; b'""") == expected, "rules match the words that the program would get"

    @pytest.mark.parametrize("place", [*_PLACES, "for x in 1; do {}; done", "if true; then {}; fi"])
    def test_no_command_is_hidden(self, parse: ShellParser, place: str) -> None:
        parsed = parse(place.format("git push"))
        seen = ("git", "push") in [segment.words for segment in parsed.segments]
        assert seen or not parsed.understood, "a command that is left out would run without being judged"

    def test_assignments_and_files_are_set_apart(self, parse: ShellParser) -> None:
        parsed = parse("MODE=fast make test >out.txt 2>&1 </dev/null")
        expected = (Segment(("make", "test"), ("MODE",), ("out.txt",)),)
        assert parsed.segments == expected, "the policy judges the command, its variables and its files each apart"

    @pytest.mark.parametrize("script", ["$PROGRAM push", "$(which git) push", "ls > $TARGET", "echo 'open", "if ls"])
    def test_what_cannot_be_known_is_not_understood(self, parse: ShellParser, script: str) -> None:
        assert not parse(script).understood, "a syntax error, or a name known only at run time, must not look safe"

    @pytest.mark.parametrize("script", ["", "# only a comment"])
    def test_nothing_to_run_has_no_segments(self, parse: ShellParser, script: str) -> None:
        assert not parse(script).segments, "a segment is a command that would run"
