"""From a planned task to a merged pull request."""
