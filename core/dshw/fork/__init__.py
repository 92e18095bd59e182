"""Forks a session at a turn or a step, with or without changes, and runs it again from there."""
