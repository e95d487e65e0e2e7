"""From a brief to an approved plan."""
