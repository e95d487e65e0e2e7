"""Typed events over the store port."""
