"""What a project knows: search, sources, and what the team learns."""
