"""Finds a text in every session."""
