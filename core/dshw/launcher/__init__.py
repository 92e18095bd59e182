"""Finds the real harness, and runs it in a temporary home."""
