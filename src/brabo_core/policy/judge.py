"""The policy: whether an effect runs, asks or is denied. A denial always wins, and nothing lifts a ceiling."""

import posixpath
from collections.abc import Sequence

from attrs import evolve, frozen

from brabo_core.policy.actions import ActionKind, Effect, Judgement
from brabo_core.policy.commands import Reading, read_command
from brabo_core.policy.permissions import Pattern, Permissions
from brabo_core.ports.shell import ShellParser

_ALWAYS_THE_PERSONS = {ActionKind.GIT_MERGE: "a merge always asks", ActionKind.RAISE_BUDGET: "more spend always asks"}
_ASKS_UNLESS_AUTO = {ActionKind.NETWORK, ActionKind.EXECUTION_PLAN}
_LEAVES_THE_MACHINE = {ActionKind.GIT_PUSH, ActionKind.PR_OPEN}
_CEILINGS = (("sudo",), ("doas",), ("git", "push"))


@frozen
class Policy:
    permissions: Permissions
    parse: ShellParser
    sandboxed: bool
    remote_host: bool

    def judge(self, effect: Effect) -> Judgement:
        judgement = self._judge(effect)
        if effect.kind is ActionKind.TERMINAL and not self.sandboxed:
            return evolve(judgement, reason=f"{judgement.reason}, and there is no sandbox")
        return judgement

    def _judge(self, effect: Effect) -> Judgement:
        reading = read_command(effect.target, self.parse) if effect.kind is ActionKind.TERMINAL else None
        if denied := _first_match(self.permissions.deny, effect, reading):
            return Judgement("deny", f"permissions.json denies {denied.text}")
        if effect.kind in _ALWAYS_THE_PERSONS:
            return Judgement("ask", _ALWAYS_THE_PERSONS[effect.kind])
        if effect.asks:
            return Judgement("ask", "the tool needs approval")
        if asked := _first_match(self.permissions.ask, effect, reading):
            return Judgement("ask", f"permissions.json asks for {asked.text}")
        if reading:
            return self._judge_command(reading)
        if self.remote_host and effect.kind in _LEAVES_THE_MACHINE:
            return Judgement("ask", "it reaches the git host", autopilot=True)
        if allowed := _first_match(self.permissions.allow, effect, None):
            return Judgement("allow", f"permissions.json allows {allowed.text}")
        if effect.kind in _ASKS_UNLESS_AUTO:
            return Judgement("ask", "it is the person's to grant", autopilot=True)
        return Judgement("allow", "it stays within Brabo's own workspace")

    def _judge_command(self, reading: Reading) -> Judgement:
        for ceiling in _CEILINGS:
            if any(tuple(words[: len(ceiling)]) == ceiling for words in reading.possible):
                return Judgement("ask", f"{' '.join(ceiling)} always asks")
        if not reading.understood:
            unrestricted = self.sandboxed and not self.permissions.deny and not self.permissions.ask
            return Judgement("ask", "what it would run cannot be read from its text", autopilot=unrestricted)
        if self.sandboxed:
            return Judgement("allow", "it runs in the sandbox")
        allowed = [pattern for pattern in self.permissions.allow if pattern.kind is ActionKind.TERMINAL]
        if any(not pattern.words for pattern in allowed) or all(
            not segment.assignments and not segment.files and any(p.matches_words(segment.words) for p in allowed)
            for segment in reading.segments
        ):
            return Judgement("allow", "permissions.json allows each part of it")
        return Judgement("ask", "permissions.json does not allow it")


def _first_match(patterns: Sequence[Pattern], effect: Effect, reading: Reading | None) -> Pattern | None:
    for pattern in patterns:
        if reading is None:
            matched = pattern.kind is effect.kind and pattern.matches_target(effect.target)
        elif pattern.kind is ActionKind.WRITE_FILE:
            matched = any(pattern.matches_target(posixpath.normpath(file)) for file in reading.files)
        else:
            matched = pattern.kind is effect.kind and (
                not pattern.words or any(map(pattern.matches_words, reading.possible))
            )
        if matched:
            return pattern
    return None
