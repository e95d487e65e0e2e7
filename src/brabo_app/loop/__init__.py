"""The one tool loop that every agent runs."""
