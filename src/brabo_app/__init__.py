"""Use cases over the ports: one governed agent, and the team."""
