"""The project's repository and local pull requests, on the `git` command (2.30 or later)."""
