"""Verdicts as lines of text."""
