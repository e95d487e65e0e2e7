"""The policy: whether an effect runs, asks or is denied. A denial always wins, and nothing lifts a ceiling."""

import posixpath
import shlex
from collections.abc import Sequence

from attrs import evolve

from brabo_core.errors import Refusal
from brabo_core.policy.actions import ActionKind, Effect, Judgement
from brabo_core.policy.commands import Reading, Words, leaves_the_folder, read_command, without_git_folder
from brabo_core.policy.permissions import Pattern, Permissions, exact_pattern
from brabo_core.ports.shell import Segment, ShellParser
from brabo_core.text import shorten
from brabo_core.values import frozen

_ALWAYS_THE_PERSONS = {
    ActionKind.GIT_MERGE: "a merge always asks",
    ActionKind.RAISE_BUDGET: "more spend always asks",
    ActionKind.WAIVER: "only a person waives a check",
    ActionKind.INSTRUCTION_PATCH: "only a person changes an agent's instructions",
}
_ASKS_UNLESS_AUTO = {ActionKind.NETWORK, ActionKind.EXECUTION_PLAN}
_LEAVES_THE_MACHINE = {ActionKind.GIT_PUSH, ActionKind.PR_OPEN}
_CEILINGS = tuple(
    tuple(words.split())
    for words in (
        "sudo", "doas", "su", "pkexec", "git push", "gh pr create", "gh pr merge", "glab mr create", "glab mr merge",
        "docker push", "docker image push", "npm publish", "pnpm publish", "yarn publish", "cargo publish",
        "uv publish", "poetry publish", "twine upload", "kubectl apply", "helm install", "helm upgrade",
        "terraform apply",
    )
)  # fmt: skip


@frozen
class Policy:
    permissions: Permissions
    parse: ShellParser
    sandboxed: bool
    remote_host: bool

    def judge(self, effect: Effect, agent: str = "") -> Judgement:
        judgement = evolve(self, permissions=self.permissions.of(agent))._judge(effect)
        if effect.kind is ActionKind.TERMINAL and not self.sandboxed and judgement.verdict == "ask":
            return evolve(judgement, reason=f"{judgement.reason}, and there is no sandbox")
        return judgement

    def always_allowing(self, effect: Effect, agent: str = "") -> list[Pattern]:
        """The patterns that let exactly this effect through from now on."""
        if effect.kind is ActionKind.TERMINAL:
            patterns = [
                exact_pattern(effect.kind, each.words) for each in self.parse(effect.target).segments if each.words
            ]
        else:
            patterns = [exact_pattern(effect.kind, [effect.target] if effect.target else [])]
        widened = evolve(self, permissions=evolve(self.permissions, allow=(*self.permissions.allow, *patterns)))
        if (judgement := widened.judge(effect, agent)).verdict != "allow":
            raise Refusal("cannot_always_allow", f"This cannot be always allowed: {judgement.reason}. Approve it once.")
        return patterns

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
        beginnings = {tuple(words[:length]) for words in reading.possible for length in (1, 2, 3)}
        if ceiling := next((each for each in _CEILINGS if each in beginnings), None):
            return Judgement("ask", f"{' '.join(ceiling)} always asks")
        if not reading.understood:
            unrestricted = self.sandboxed and not self.permissions.deny and not self.permissions.ask
            return Judgement("ask", "what it would run cannot be read from its text", autopilot=unrestricted)
        if self.sandboxed:
            return Judgement("allow", "it runs in the sandbox")
        if any(pattern.kind is ActionKind.TERMINAL and not pattern.words for pattern in self.permissions.allow):
            return Judgement("allow", "permissions.json allows Terminal()")
        if objection := next(filter(None, map(self._objection, reading.segments)), ""):
            return Judgement("ask", objection)
        return Judgement("allow", "permissions.json allows each part of it")

    def _objection(self, segment: Segment) -> str:
        """Why one part of a command may not run unasked with no sandbox; empty if it may."""
        shown, words = f"`{shorten(shlex.join(segment.words), 80)}`", without_git_folder(segment.words)
        if segment.assignments:
            return f"it sets {segment.assignments[0]}, which can change what runs"
        for file in segment.files:
            write = Effect(ActionKind.WRITE_FILE, posixpath.normpath(file))
            if leaves_the_folder(file) or not _first_match(self.permissions.allow, write, None):
                return f"permissions.json does not allow its redirection to {shorten(file, 80)}"
        matching = [p for p in self.permissions.allow if p.kind is ActionKind.TERMINAL and p.matches_words(words)]
        if words and not matching and not _is_plain_cd(words):
            return f"permissions.json does not allow {shown}"
        named = {word for pattern in matching for word in pattern.words}
        if outside := next((word for word in segment.words[1:] if leaves_the_folder(word) and word not in named), ""):
            return f"{shown} reaches {shorten(outside, 80)}, which may be outside the project's folder"
        return ""


def _is_plain_cd(words: Words) -> bool:
    return len(words) == 2 and words[0] == "cd" and not words[1].startswith("-")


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
