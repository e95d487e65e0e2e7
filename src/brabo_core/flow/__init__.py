"""The whole project as a fold over its log, and what is due next."""
