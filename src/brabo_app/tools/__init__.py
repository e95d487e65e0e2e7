"""What a tool is, and the tools of the team."""
