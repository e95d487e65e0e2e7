"""One pytest suite a port. Subclass it, give it its fixture, and an adapter gets the built-in ones' checks.

Needs `brabo[testing]`.
"""

import pytest

_SUITES = ("broker", "files", "git", "provider", "queue", "repository", "router", "runner", "scanner", "store")
pytest.register_assert_rewrite(*(f"{__name__}.{suite}" for suite in _SUITES))
