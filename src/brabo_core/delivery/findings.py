"""What the scanners found, less what the person has waived."""

import hashlib
from collections.abc import Collection, Sequence

from brabo_core.ports.scanner import AddedLine, Finding

FALSE_ALARM = "If one is a false alarm, call report_done again with false_alarm, and the person decides."


def unwaived(findings: Sequence[Finding], lines: Sequence[AddedLine], waived: Collection[str]) -> dict[str, Finding]:
    """By fingerprint, which survives a line's move within its file, and no change to its text."""
    places = {(each.path, each.line) for each in findings}
    texts = {(line.path, line.line): line.text for line in lines if (line.path, line.line) in places}
    found = {}
    for each in findings:
        identity = "\0".join([each.path, each.kind, texts.get((each.path, each.line), str(each.line))])
        found[hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:32]] = each
    return {fingerprint: each for fingerprint, each in found.items() if fingerprint not in waived}


def security_items(findings: Collection[Finding], dependency_folders: Sequence[str] = ()) -> list[str]:
    return [
        *(f"{each.path}:{each.line}: {each.kind}" for each in findings),
        *(f"{folder} holds installed dependencies; take it out." for folder in dependency_folders),
    ]
