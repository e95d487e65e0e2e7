"""Keeps Acme's keys out of commits."""

import re
from collections.abc import Sequence

from brabo_core.ports.scanner import AddedLine, Finding

KEY = re.compile(r"acme_live_[0-9a-f]{24}")


class AcmeKeyScanner:
    async def scan(self, lines: Sequence[AddedLine]) -> list[Finding]:
        return [Finding(added.path, added.line, "Acme key") for added in lines if KEY.search(added.text)]
