"""Captured calls as lines of text."""
