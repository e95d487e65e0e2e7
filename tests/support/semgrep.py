import os
import shutil

from support import absent


def semgrep_program():
    program = os.environ.get("BRABO_TEST_SEMGREP") or shutil.which("semgrep")
    return program or absent("semgrep is not installed; put it on PATH or in BRABO_TEST_SEMGREP.")
