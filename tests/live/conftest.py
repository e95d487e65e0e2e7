import os

# These need real servers (see docs/testing.md). Without one they are not collected, so they do not skip.
_SERVERS = ("BRABO_TEST_OLLAMA_URL", "BRABO_TEST_LLAMACPP_URL")
collect_ignore = [] if any(map(os.environ.get, _SERVERS)) else ["test_real_servers.py"]
