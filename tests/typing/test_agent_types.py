import subprocess
import sys
from pathlib import Path


def test_the_public_api_has_the_types_it_promises(tmp_path):
    usage = Path(__file__).with_name("agent_usage.py")
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "--cache-dir", tmp_path, usage]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
