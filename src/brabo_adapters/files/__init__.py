"""The file tools' access to a worktree."""
