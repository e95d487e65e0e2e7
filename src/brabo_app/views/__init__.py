"""Projections of a project for people."""
