"""Finds the real harness, and runs it in a temporary home or in the user's own."""
