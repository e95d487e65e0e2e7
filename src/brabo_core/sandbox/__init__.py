"""Where commands run: a sandbox's life, and the runners that join."""
