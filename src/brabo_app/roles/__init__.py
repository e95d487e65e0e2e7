"""A role is data: a prompt file, its tools and its step cap."""
