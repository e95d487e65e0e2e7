"""The console: pages rendered from the facade's views. Its forms post to the JSON API, so it has no commands."""
