"""Findings as lines of text."""
