import os

import pytest


def absent(reason):
    """Skip a test whose service is missing, except in CI, which installs them all."""
    if os.environ.get("BRABO_TEST_NO_SKIP"):
        pytest.fail(reason)
    pytest.skip(reason)
