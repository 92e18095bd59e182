"""Finds what went wrong in a run."""
