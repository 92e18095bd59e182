"""Finds reports of success that the log does not support."""
