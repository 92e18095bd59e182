"""Finds an agent that repeats itself."""
