"""The scanner that keeps credentials out of commits."""

import logging
import warnings
from collections.abc import Sequence

import anyio.to_thread

from brabo_core.errors import InfraError
from brabo_core.ports.scanner import AddedLine, Finding


class SecretScanner:
    """At most one finding a line. No comment or file name exempts a line, since agents write both."""

    async def scan(self, lines: Sequence[AddedLine]) -> Sequence[Finding]:
        return await anyio.to_thread.run_sync(_scan, lines, abandon_on_cancel=True)


def _scan(lines: Sequence[AddedLine]) -> list[Finding]:
    show_warning = warnings.showwarning
    try:
        from brabo_adapters.scanners.credentials import find_credentials
    except ImportError as error:
        raise InfraError("scanner_unavailable", f"The secret scan could not run: {error}.") from error
    finally:
        # Importing detect-secrets diverts the whole process's warnings to a logger.
        if warnings.showwarning is not show_warning:
            logging.captureWarnings(False)
    return list(find_credentials(lines))
